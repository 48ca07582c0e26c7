package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
)

// A crm is the service that knows each customer's discount.
type crm struct {
	url    string
	client *http.Client
}

func newCRM(url string) crm {
	// By default only two connections to a host are kept, and most calls would open one of their own.
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 1024
	return crm{url, &http.Client{Transport: transport}}
}

// Lookup applies its customer's discount to an order.
func (c crm) Lookup(ctx context.Context, o Order) (Rich, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+"/customers/"+url.PathEscape(o.Customer), nil)
	if err != nil {
		return Rich{}, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return Rich{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Rich{}, fmt.Errorf("the CRM answers %s for %q", response.Status, o.Customer)
	}
	var customer struct {
		Discount int64 `json:"discount"` // per cent
	}
	err = json.NewDecoder(response.Body).Decode(&customer)
	return Rich{o.Customer, o.Cents * (100 - customer.Discount) / 100}, err
}
