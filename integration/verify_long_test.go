//go:build long

package integration

func init() { verifyCases = []string{"*"} }
