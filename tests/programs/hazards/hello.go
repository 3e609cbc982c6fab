package main

import "os/user"

// os/user needs the C library, which makes the program dynamic wherever there is a C compiler.
func main() {
	_, failure := user.Current()
	println(failure == nil)
}
