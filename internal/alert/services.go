package alert

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// services are the channels that take an HTTP request. Each chat is sent its
// plainest kind of message, so that no log line can become a link or a mention.
var services = []service{
	{name: "webhook", address: func(c pipeline.Channel) pipeline.Text { return c.Webhook }, write: webhook},
	{name: "Slack", address: func(c pipeline.Channel) pipeline.Text { return c.Slack }, write: slack},
	// The passing codes mean that the service is busy, or that the robot has sent too much.
	{
		name:    "DingTalk",
		address: func(c pipeline.Channel) pipeline.Text { return c.DingTalk },
		write:   dingTalk,
		passing: []int{-1, 130101, 410100, 660026},
	},
	{name: "Feishu", address: func(c pipeline.Channel) pipeline.Text { return c.Feishu }, write: feishu, passing: []int{9499, 11232, 11233}},
	{name: "WeCom", address: func(c pipeline.Channel) pipeline.Text { return c.WeCom }, write: weCom, passing: []int{-1, 45009, 45033}},
}

// request is a call that is being put together.
type request struct {
	url    *url.URL
	header http.Header
	secret string
	now    time.Time
}

func sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func webhook(r request, m Message) ([]byte, error) {
	body, err := json.Marshal(m)
	if r.secret != "" {
		r.header.Set("X-Tideway-Signature", "sha256="+hex.EncodeToString(sign(r.secret, string(body))))
	}
	return body, err
}

var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slack(_ request, m Message) ([]byte, error) {
	return json.Marshal(struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
		Unfurl   bool   `json:"unfurl_links"`
	}{Text: slackText.Replace(m.titled(4000))})
}

// robotText is a text message to DingTalk or WeCom.
func robotText(content string) ([]byte, error) {
	type text struct {
		Content string `json:"content"`
	}
	return json.Marshal(struct {
		Type string `json:"msgtype"`
		Text text   `json:"text"`
	}{"text", text{content}})
}

// A request to DingTalk or Feishu may hold 20,000 bytes, and JSON can make six of one.
const chatLimit = 3000

func dingTalk(r request, m Message) ([]byte, error) {
	if r.secret != "" {
		stamp := strconv.FormatInt(r.now.UnixMilli(), 10)
		query := r.url.Query()
		query.Set("timestamp", stamp)
		query.Set("sign", base64.StdEncoding.EncodeToString(sign(r.secret, stamp+"\n"+r.secret)))
		r.url.RawQuery = query.Encode()
	}
	return robotText(m.titled(chatLimit))
}

// weCom breaks up <@user>, which is a mention even in a text message.
func weCom(_ request, m Message) ([]byte, error) {
	inert := strings.NewReplacer("<@", "< @")
	m.Title, m.Text, m.Log = inert.Replace(m.Title), inert.Replace(m.Text), inert.Replace(m.Log)
	return robotText(m.titled(2048))
}

// feishu sends a post, since its text messages read <at> tags.
func feishu(r request, m Message) ([]byte, error) {
	type element struct {
		Tag  string `json:"tag"`
		Text string `json:"text"`
	}
	type post struct {
		Title   string      `json:"title"`
		Content [][]element `json:"content"`
	}
	var body struct {
		Timestamp string `json:"timestamp,omitempty"`
		Sign      string `json:"sign,omitempty"`
		Type      string `json:"msg_type"`
		Content   struct {
			Post map[string]post `json:"post"`
		} `json:"content"`
	}
	body.Type = "post"
	body.Content.Post = map[string]post{"en_us": {m.headline(), [][]element{{{"text", m.plain(chatLimit)}}}}}
	if r.secret != "" {
		// Unlike DingTalk, Feishu makes this the key, and signs nothing with it.
		body.Timestamp = strconv.FormatInt(r.now.Unix(), 10)
		body.Sign = base64.StdEncoding.EncodeToString(sign(body.Timestamp+"\n"+r.secret, ""))
	}
	return json.Marshal(body)
}
