package tasks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/kafka"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type waitKafkaOptions struct {
	Connection pipeline.ConnectionName `json:"connection" required:"true" doc:"A kafka:// connection."`
	Topic      pipeline.Text           `json:"topic" required:"true" doc:"The topic."`
	Filter     kafkaFilter             `json:"filter,omitzero" doc:"Which message ends the wait. Default: any."`
	Since      pipeline.Text           `json:"since,omitempty" doc:"A date, a time or earliest: older messages do not count. Default: the run's date."`
	Group      pipeline.Text           `json:"group,omitempty" doc:"A consumer group that keeps the position from run to run, so that each message ends one wait."`
	Every      pipeline.Duration       `json:"every,omitzero" doc:"The pause between two looks. Default: 10s."`
}

type kafkaFilter struct {
	Contains pipeline.Text            `json:"contains,omitempty" shorthand:"true" doc:"Text that the message must hold."`
	Key      pipeline.Text            `json:"key,omitempty" doc:"The key that it must have."`
	JSON     map[string]pipeline.Text `json:"json,omitempty" doc:"Values that its JSON must have, by dotted path."`
}

func (o waitKafkaOptions) Check(c *pipeline.Checker) {
	checkScheme(c, "connection", o.Connection, "kafka")
	if _, err := parseSince(string(o.Since), time.UTC); err != nil && isLiteral(o.Since) {
		c.Errorf("since", "%v", err)
	}
}

func parseSince(text string, zone *time.Location) (time.Time, error) {
	if text == "earliest" {
		return time.Unix(0, 0), nil
	} else if since, ok := parseTime(text, zone); ok {
		return since, nil
	}
	return time.Time{}, fmt.Errorf("since must be earliest, a date or a time, not %q", text)
}

// The memos of a wait. A group moves past a message only once the server has both.
const (
	kafkaPositions = "wait_kafka.positions"
	kafkaMessage   = "wait_kafka.message" // where the wanted message is
)

// kafkaWait is a rendered wait_kafka task.
type kafkaWait struct {
	waitKafkaOptions
	topic, group, since, contains, key string
	fields                             map[string]string
}

func planWaitKafka(t *activities.Task, o waitKafkaOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	w := &kafkaWait{
		waitKafkaOptions: o,
		topic:            r.text(o.Topic),
		group:            r.text(o.Group),
		since:            r.text(cmp.Or(o.Since, "${date}")),
		contains:         r.text(o.Filter.Contains),
		key:              r.text(o.Filter.Key),
		fields:           r.texts(o.Filter.JSON),
	}
	return activities.Step{
		Preview: "wait for " + w.describe(),
		Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
			zone, err := calendar.LoadZone(t.Spec.Inputs.Timezone)
			if err != nil {
				return nil, err
			}
			since, err := parseSince(w.since, zone)
			if err != nil {
				return nil, err
			}
			looking, cancel := context.WithTimeout(ctx, activities.PollTimeout)
			defer cancel()
			outputs, err := w.poll(looking, a, since)
			switch _, waiting := errors.AsType[*activities.NotYet](err); {
			case errors.Is(err, kafka.ErrNoTopic):
				return nil, &activities.NotYet{WaitingFor: "the topic " + w.topic + " to exist", Every: o.Every}
			case err != nil && !waiting:
				return nil, a.KeepWaiting(ctx, fmt.Errorf("connection %q: %w", o.Connection, err), o.Every)
			}
			return outputs, err
		},
	}, r.err
}

func (w *kafkaWait) describe() string {
	text := "a message in " + w.topic
	if w.key != "" {
		text += fmt.Sprintf(" with the key %q", w.key)
	}
	if w.contains != "" {
		text += fmt.Sprintf(" that holds %q", w.contains)
	}
	if len(w.fields) > 0 {
		text += " with " + strings.ReplaceAll(encodeForm(w.fields), "&", ", ")
	}
	return text
}

func (w *kafkaWait) poll(ctx context.Context, a *activities.Attempt, since time.Time) (pipeline.Values, error) {
	address, err := a.LocateConnection(w.Connection)
	if err != nil {
		return nil, err
	}
	client, err := kafka.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var positions kafka.Positions
	saved := a.Spec.Memo[kafkaPositions]
	if json.Unmarshal([]byte(saved), &positions) != nil {
		positions, err = client.Start(ctx, w.topic, w.group, since)
		if err != nil {
			return nil, err
		}
	}
	// A poll that found the message and was cut short must find the same one again.
	wanted, place := w.matches, a.Spec.Memo[kafkaMessage]
	if place != "" {
		wanted = func(record *kgo.Record) bool { return placeOf(record) == place }
	}
	from := maps.Clone(positions)
	record, atEnd, err := client.Find(ctx, w.topic, positions, activities.PollTimeout/4, wanted)
	if err != nil {
		return nil, err
	}
	if place != "" { // what was passed over just now has not been judged
		positions = from
	}
	if record != nil {
		positions[record.Partition] = record.Offset
	}
	data, err := json.Marshal(positions)
	if err == nil && string(data) != saved {
		err = a.Remember(kafkaPositions, string(data))
	}
	switch {
	case err != nil:
		return nil, err
	case record == nil && atEnd:
		return nil, &activities.NotYet{WaitingFor: w.describe(), Every: w.Every}
	case record == nil:
		return nil, &activities.NotYet{WaitingFor: w.describe(), Every: pipeline.Duration(time.Millisecond)} // there is more to read
	case w.group == "":
		return messageOutputs(record), nil
	}
	if err := a.Remember(kafkaMessage, placeOf(record)); err != nil {
		return nil, err
	}
	positions[record.Partition]++
	return messageOutputs(record), client.Commit(ctx, w.topic, w.group, positions)
}

func placeOf(record *kgo.Record) string { return fmt.Sprint(record.Partition, "/", record.Offset) }

func (w *kafkaWait) matches(record *kgo.Record) bool {
	if w.Filter.Key != "" && string(record.Key) != w.key || !bytes.Contains(record.Value, []byte(w.contains)) {
		return false
	}
	var message pipeline.Value
	if len(w.fields) > 0 && json.Unmarshal(record.Value, &message) != nil {
		return false
	}
	for path, want := range w.fields {
		value := message
		for key := range strings.SplitSeq(path, ".") {
			fields, _ := value.Map()
			value = fields[key]
		}
		if value.IsNull() || value.String() != want {
			return false
		}
	}
	return true
}

func messageOutputs(record *kgo.Record) pipeline.Values {
	outputs := pipeline.Values{
		"key": pipeline.TextValue(string(record.Key)), "partition": number(int64(record.Partition)), "offset": number(record.Offset),
		"time": pipeline.TextValue(record.Timestamp.UTC().Format(time.RFC3339Nano)),
	}
	if len(record.Key) > 4<<10 || !utf8.Valid(record.Key) {
		outputs["key"] = pipeline.Withheld("the key is larger than 4 KiB, or is not text")
	}
	addContent(outputs, "message", record.Value, true)
	return outputs
}
