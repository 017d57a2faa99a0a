// Package side reads a table of either database as text: whole, by ranges of its key, or by keys.
//
// A Conn runs queries, and a View spells them. The package reads the catalogs by itself, so that what
// capture or apply get wrong about a column shows as a difference.
package side
