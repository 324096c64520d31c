// Command tokenjig makes a language model write JSON that fits a schema, and
// checks schemas, documents and recorded runs offline.
//
// Results go to standard output and all else to standard error. It exits 0 on
// success, 1 on a finding, and 2 on bad input or usage.
package main

import (
	"context"
	"os"
)

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
