// A small HTTP service that calls itself on the loopback interface and writes a CPU profile.
//
// Usage: service PROFILE [renamed|added]. With "renamed" one step has another name, and with
// "added" there is a new step that costs about a fifth of the total.
package main

import (
	"compress/flate"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime/pprof"
	"sort"
)

type order struct {
	ID    int
	Item  string
	Price float64
}

var valid = regexp.MustCompile(`^item-[0-9a-f]+$`)

//go:noinline
func load(seed int) []order {
	orders := make([]order, 200)
	for at := range orders {
		id := (seed + at) * 7919 % 10007
		orders[at] = order{id, fmt.Sprintf("item-%x", id), float64(id) / 7}
	}
	return orders
}

//go:noinline
func validate(orders []order) (count int) {
	for _, each := range orders {
		if valid.MatchString(each.Item) {
			count++
		}
	}
	return count
}

//go:noinline
func rank(orders []order) {
	sort.Slice(orders, func(a, b int) bool { return orders[a].Price < orders[b].Price })
}

//go:noinline
func sortByPrice(orders []order) {
	sort.Slice(orders, func(a, b int) bool { return orders[a].Price < orders[b].Price })
}

//go:noinline
func sign(body []byte) (sum [64]byte) {
	for round := 0; round < 3; round++ {
		sum = sha512.Sum512(body)
	}
	return sum
}

func main() {
	variant := os.Args[len(os.Args)-1]
	packer, _ := flate.NewWriter(nil, flate.BestSpeed)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		orders := load(len(in.URL.Path))
		validate(orders)
		if variant == "renamed" {
			sortByPrice(orders)
		} else {
			rank(orders)
		}
		body, _ := json.Marshal(orders)
		if variant == "added" {
			out.Header().Set("Signature", fmt.Sprintf("%x", sign(body)))
		}
		packer.Reset(out)
		packer.Write(body)
		packer.Close()
	}))
	profile, err := os.Create(os.Args[1])
	if err != nil {
		panic(err)
	}
	pprof.StartCPUProfile(profile)
	defer pprof.StopCPUProfile()
	for request := 0; request < 1000; request++ {
		reply, err := http.Get(server.URL + "/orders")
		if err != nil {
			panic(err)
		}
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}
