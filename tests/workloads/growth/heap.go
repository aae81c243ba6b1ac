// Makes 25 MiB of arrays a second, and keeps them (`leak`) or only the latest (`churn`).
package main

import (
	"bytes"
	"os"
	"time"
)

var held [][]byte

func main() {
	for start, made := time.Now(), 0.0; time.Since(start).Seconds() < 8; time.Sleep(20 * time.Millisecond) {
		for ; made < time.Since(start).Seconds()*25*64; made++ {
			held = append(held, bytes.Repeat([]byte{1}, 16<<10))
		}
		if os.Args[1] == "churn" {
			held = nil
		}
	}
}
