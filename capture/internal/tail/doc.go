// Package tail prints a table's topic, by the layouts in the control topic.
package tail
