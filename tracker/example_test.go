package tracker_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/egret-stream/egret/tracker"
)

// A program can serve the tracker and its UI itself, as `egret ui` does.
func Example() {
	t := tracker.New(tracker.Config{Clusters: []string{"local"}, UI: tracker.UI()})
	defer t.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0") // any other address needs a Config.Token
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- t.Serve(ctx, listener) }()

	reply, err := http.Get("http://" + listener.Addr().String() + "/api/egret/topologies")
	if err != nil {
		log.Fatal(err)
	}
	defer reply.Body.Close()
	fmt.Println(reply.Status, reply.Header.Get("Content-Type"))

	stop()
	fmt.Println(<-served)
	// Output:
	// 200 OK application/json
	// <nil>
}
