// Counts requests by route in a made-up access log, slowly, and writes cpu.pb.gz.
package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"strings"
)

func route(line string) string {
	path := strings.Fields(line)[1]
	path = strings.ToLower(path)
	ids := regexp.MustCompile(`/[0-9]+`)
	return ids.ReplaceAllString(path, "/:id")
}

func summarise(lines []string) map[string]int {
	counts := map[string]int{}
	for _, line := range lines {
		counts[route(line)]++
	}
	return counts
}

func generate(count int) []string {
	lines := make([]string, count)
	for at := range lines {
		lines[at] = fmt.Sprintf("GET /Users/%d/orders 200", at)
	}
	return lines
}

func main() {
	out, err := os.Create("cpu.pb.gz")
	if err != nil {
		panic(err)
	}
	pprof.StartCPUProfile(out)
	defer pprof.StopCPUProfile()
	fmt.Println(summarise(generate(500_000)))
}
