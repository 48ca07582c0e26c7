package admin

import (
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
)

// download tells containers how to fetch a stored program. It is nil if they can run it where it is.
func (c *Client) download(stored storage.Program) *scheduler.Download {
	o := stored.Object
	if o == nil {
		return nil
	}
	all, _ := c.Config.ForContainers()
	keys := all.Storage
	return &scheduler.Download{
		Endpoint: o.Endpoint, Region: o.Region, Bucket: o.Bucket, Key: o.Key, SHA256: o.SHA256,
		CA: keys.CA, AccessKey: keys.AccessKey, SecretKey: keys.SecretKey, SessionToken: keys.SessionToken,
	}
}

// labels are what monitoring learns about a topology when it discovers its containers.
func labels(t record.Topology) map[string]string {
	return map[string]string{"topology": t.Name, "role": t.Role, "env": t.Env}
}
