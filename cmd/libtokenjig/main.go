// Libtokenjig is tokenjig as a C library, with the interface in tokenjig.h:
//
//	go build -buildmode=c-shared -o libtokenjig.so ./cmd/libtokenjig
//
// It needs cgo. Without, this file alone builds, into a program that does nothing.
package main

func main() {}
