package zone

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
)

func TestTheTableKeepsWhatAMapWould(t *testing.T) {
	const names = 20_000
	table, want, random := newTable(), map[string]*node{}, rand.New(rand.NewPCG(1, 1))
	steady := newNode("steady", 0, kindEmpty)
	table.put(steady)
	done := make(chan struct{})
	var reading sync.WaitGroup
	reading.Go(func() {
		for table.lookup([]byte("steady")) == steady {
			select {
			case <-done:
				return
			default:
			}
		}
		t.Error("a reader missed a name that never changed")
	})
	for range 10 * names {
		if name := fmt.Sprint(random.IntN(names)); random.IntN(3) == 0 {
			delete(want, name)
			table.remove(name)
		} else {
			want[name] = newNode(name, 0, kindEmpty)
			table.put(want[name])
		}
	}
	close(done)
	reading.Wait()
	for i := range names {
		if name := fmt.Sprint(i); table.lookup([]byte(name)) != want[name] || table.get(name) != want[name] {
			t.Fatalf("%s is %v, want %v", name, table.get(name), want[name])
		}
	}
	if got := len(table.all()); got != len(want)+1 {
		t.Errorf("the shards hold %d nodes, want %d", got, len(want)+1)
	}
}
