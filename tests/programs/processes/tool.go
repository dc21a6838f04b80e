// A static program with threads, stacks that it switches between, and a child.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
)

//go:noinline
func leaf(x int) int {
	for i := 0; i < 100000; i++ {
		x = (x + i) % 1000003 // the hot line
	}
	return x
}

//go:noinline
func descend(depth int) int {
	var ballast [100]int
	if depth > 0 {
		ballast[depth%100] = descend(depth - 1)
		return ballast[depth%100]
	}
	for i := 0; i < 200; i++ {
		ballast[0] = leaf(ballast[0])
	}
	return ballast[0]
}

func main() {
	var group sync.WaitGroup
	var results [4]int
	for i := range results {
		group.Add(1)
		go func(i int) {
			results[i] = descend(40)
			group.Done()
		}(i)
	}
	group.Wait()
	fmt.Println(results)
	if len(os.Args) > 1 {
		fmt.Println(exec.Command(os.Args[1], os.Args[2:]...).Run())
	}
}
