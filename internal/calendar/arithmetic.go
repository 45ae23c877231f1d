package calendar

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
)

// maxShift keeps every shift of a date, by days or months, far from overflow.
const maxShift = 4_000_000

// isArithmetic reports whether text has a number, and nothing that a sum
// would not have.
func isArithmetic(text string) bool {
	return strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789.+-*/() ") == ""
}

// calculate evaluates + - * / and parentheses exactly, so that 1/24/60 of a day
// is a minute and not nearly one.
func calculate(text string) (*big.Rat, error) {
	c := calculator{rest: text}
	n := c.sum()
	if c.err == nil && strings.TrimSpace(c.rest) != "" {
		c.err = fmt.Errorf("unexpected %q", c.rest)
	}
	if c.err == nil && new(big.Rat).Abs(n).Cmp(big.NewRat(maxShift, 1)) > 0 {
		c.err = errors.New("it is too large")
	}
	if c.err != nil {
		return nil, fmt.Errorf("cannot calculate %q: %w", text, c.err)
	}
	return n, nil
}

type calculator struct {
	rest string
	err  error
}

func (c *calculator) take(symbol string) (ok bool) {
	if c.err == nil {
		c.rest, ok = strings.CutPrefix(strings.TrimSpace(c.rest), symbol)
	}
	return ok
}

func (c *calculator) sum() *big.Rat {
	for n := c.product(); ; {
		switch {
		case c.take("+"):
			n.Add(n, c.product())
		case c.take("-"):
			n.Sub(n, c.product())
		default:
			return n
		}
	}
}

func (c *calculator) product() *big.Rat {
	for n := c.factor(); ; {
		switch {
		case c.take("*"):
			n.Mul(n, c.factor())
		case c.take("/"):
			if divisor := c.factor(); divisor.Sign() != 0 {
				n.Quo(n, divisor)
			} else if c.err == nil {
				c.err = errors.New("division by zero")
			}
		default:
			return n
		}
	}
}

func (c *calculator) factor() *big.Rat {
	switch {
	case c.take("+"):
		return c.factor()
	case c.take("-"):
		return new(big.Rat).Neg(c.factor())
	case c.take("("):
		n := c.sum()
		if !c.take(")") && c.err == nil {
			c.err = errors.New("a parenthesis is not closed")
		}
		return n
	}
	rest := strings.TrimLeft(c.rest, "0123456789.")
	n, ok := new(big.Rat).SetString(c.rest[:len(c.rest)-len(rest)])
	if !ok {
		c.err = errors.New("a number is missing")
		return new(big.Rat)
	}
	c.rest = rest
	return n
}
