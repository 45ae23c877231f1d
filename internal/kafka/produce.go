package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrTooLarge means that a message is past the limit on its size.
var ErrTooLarge error = kerr.MessageTooLarge

// Produce sends a message, and waits until the cluster has it.
func (c *Client) Produce(ctx context.Context, topic, key string, value []byte) error {
	result := make(chan error, 1)
	c.client.Produce(ctx, &kgo.Record{Topic: topic, Key: []byte(key), Value: value}, func(_ *kgo.Record, err error) { result <- err })
	if err := c.client.Flush(ctx); err != nil {
		return err
	}
	return <-result
}
