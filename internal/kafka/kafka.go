// Package kafka searches a topic for a message, from positions that its caller keeps.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// ErrNoTopic means that the topic does not exist, or not yet.
var ErrNoTopic = errors.New("the topic does not exist")

// Positions are the next offset to read in each partition.
type Positions map[int32]int64

// Client is a connection to a cluster.
type Client struct {
	client *kgo.Client
	admin  *kadm.Client
}

// Dial connects to kafka://[user:password@]host[:port]. Its query may give more
// brokers, the options of tlsOf, and a mechanism of plain, scram-sha-256 or scram-sha-512.
func Dial(ctx context.Context, address *url.URL) (*Client, error) {
	query := address.Query()
	brokers := strings.FieldsFunc(address.Host+","+query.Get("brokers"), func(r rune) bool { return r == ',' })
	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.ClientID("tideway"), kgo.FetchMaxWait(250 * time.Millisecond), kgo.RetryTimeout(10 * time.Second),
		// A transaction's marker takes an offset, and may be all that lies before a partition's end.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
	}
	config, err := tlsOf(query)
	if err != nil {
		return nil, err
	}
	if config != nil {
		options = append(options, kgo.DialTLSConfig(config))
	}
	if password, ok := address.User.Password(); ok {
		user := address.User.Username()
		mechanism := map[string]sasl.Mechanism{
			"plain":         plain.Auth{User: user, Pass: password}.AsMechanism(),
			"scram-sha-256": scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
			"scram-sha-512": scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
		}[strings.ToLower(cmp.Or(query.Get("mechanism"), "plain"))]
		if mechanism == nil {
			return nil, errors.New("mechanism can be plain, scram-sha-256 or scram-sha-512")
		}
		options = append(options, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return &Client{client, kadm.NewClient(client)}, nil
}

// Close disconnects.
func (c *Client) Close() { c.client.Close() }

func positionsOf(listed kadm.ListedOffsets, err error) (Positions, error) {
	err = cmp.Or(err, listed.Error())
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, ErrNoTopic
	}
	positions := Positions{}
	listed.Each(func(o kadm.ListedOffset) { positions[o.Partition] = o.Offset })
	return positions, err
}

// Start gives where to begin in each partition: at the group's position if it
// has one, and otherwise at the first message since a time.
func (c *Client) Start(ctx context.Context, topic, group string, since time.Time) (Positions, error) {
	// Were this listed last, a message that arrived between the two could be passed over.
	ends, err := positionsOf(c.admin.ListCommittedOffsets(ctx, topic))
	if err != nil {
		return nil, err
	}
	positions, err := positionsOf(c.admin.ListOffsetsAfterMilli(ctx, max(since.UnixMilli(), 0), topic))
	for partition, offset := range positions {
		positions[partition] = min(offset, ends[partition])
	}
	if err != nil || group == "" {
		return positions, err
	}
	var committed kadm.OffsetResponses
	err = awaitCoordinator(ctx, func() (err error) {
		committed, err = c.admin.FetchOffsets(ctx, group)
		return cmp.Or(err, committed.Error())
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("group %q: %w", group, err)
	}
	for partition, o := range committed[topic] {
		if o.At >= 0 {
			positions[partition] = o.At
		}
	}
	return positions, nil
}

// awaitCoordinator repeats a request while its group has no coordinator, as on a cluster's first use of a group, or while that moves.
func awaitCoordinator(ctx context.Context, request func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := request()
		if err != nil && !kerr.IsRetriable(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(20*time.Second))
	return err
}

// Find reads on from positions, which it advances, until a message is wanted,
// the topic's present end is reached, or the timeout passes. Then it gives nil.
// It may be called once on a client.
func (c *Client) Find(
	ctx context.Context,
	topic string,
	positions Positions,
	timeout time.Duration,
	wanted func(*kgo.Record) bool,
) (found *kgo.Record, atEnd bool, err error) {
	firsts, err := positionsOf(c.admin.ListStartOffsets(ctx, topic))
	if err != nil {
		return nil, false, err
	}
	ends, err := positionsOf(c.admin.ListCommittedOffsets(ctx, topic))
	if err != nil {
		return nil, false, err
	}
	behind := map[int32]kgo.Offset{}
	for partition, end := range ends { // a new partition is read from its start
		positions[partition] = max(positions[partition], firsts[partition])
		if positions[partition] < end {
			behind[partition] = kgo.NewOffset().At(positions[partition])
		}
	}
	c.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: maps.Clone(behind)})
	reading, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for len(behind) > 0 {
		fetches := c.client.PollFetches(reading)
		for record := range fetches.RecordsAll() {
			positions[record.Partition] = record.Offset + 1
			if !record.Attrs.IsControl() && wanted(record) {
				return record, false, nil
			} else if record.Offset+1 >= ends[record.Partition] {
				delete(behind, record.Partition)
			}
		}
		if reading.Err() != nil {
			return nil, false, ctx.Err()
		} else if err := fetches.Err(); err != nil {
			return nil, false, err
		}
	}
	return nil, true, nil
}

// Commit moves a group on to positions.
func (c *Client) Commit(ctx context.Context, topic, group string, positions Positions) error {
	var offsets kadm.Offsets
	for partition, offset := range positions {
		offsets.AddOffset(topic, partition, offset, -1)
	}
	if err := awaitCoordinator(ctx, func() error { return c.admin.CommitAllOffsets(ctx, group, offsets) }); err != nil {
		return fmt.Errorf("group %q: %w", group, err)
	}
	return nil
}
