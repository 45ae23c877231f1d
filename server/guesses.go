package server

import (
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/time/rate"

	"github.com/tideway-dev/tideway/internal/api"
)

// What a minute allows.
const (
	guessesPerUser    = 5
	guessesPerAddress = 50
	// refusalsPerAddress bounds the entries that a stranger can add to the audit trail.
	refusalsPerAddress = 100
)

// guesses limits wrong passwords, for each name and for each address.
type guesses struct {
	mu       sync.Mutex
	limiters *expirable.LRU[string, *rate.Limiter]
}

func newGuesses() *guesses {
	return &guesses{limiters: expirable.NewLRU[string, *rate.Limiter](100_000, nil, 0)}
}

func (g *guesses) limiter(key string, perMinute int) *rate.Limiter {
	limiter, ok := g.limiters.Get(key)
	if !ok {
		limiter = rate.NewLimiter(rate.Every(time.Minute/time.Duration(perMinute)), perMinute)
		g.limiters.Add(key, limiter)
	}
	return limiter
}

// try takes a guess from each allowance, and returns how to give them back if it was right.
func (g *guesses) try(user, address string) (refund func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	byUser := g.limiter("user "+user, guessesPerUser).ReserveN(now, 1)
	byAddress := g.limiter("address "+networkOf(address), guessesPerAddress).ReserveN(now, 1)
	refund = func() {
		byUser.CancelAt(now)
		byAddress.CancelAt(now)
	}
	if byUser.DelayFrom(now) > 0 || byAddress.DelayFrom(now) > 0 {
		refund()
		return nil, api.TooMany(time.Minute, "too many wrong passwords; wait a minute")
	}
	return refund, nil
}

// mayAudit reports whether one more refusal from an address goes in the audit trail.
func (g *guesses) mayAudit(address string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.limiter("refusal "+networkOf(address), refusalsPerAddress).Allow()
}

// networkOf counts an IPv6 address by its /64, all of which one host can use.
func networkOf(address string) string {
	ip, err := netip.ParseAddr(address)
	if err != nil || ip.Unmap().Is4() {
		return address
	}
	return netip.PrefixFrom(ip, 64).Masked().String()
}
