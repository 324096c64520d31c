package number

// Syntax recognises any RFC 8259 number, byte by byte. The zero value is the start.
type Syntax uint8

// Each position is named after what was read last.
const (
	atStart Syntax = iota
	atMinus
	atZero
	atWhole
	atPoint
	atFraction
	atE
	atExponentSign
	atExponent
)

// Next returns the position after b, or s and false if b cannot come next.
func (s Syntax) Next(b byte) (Syntax, bool) {
	switch {
	case isDigit(b):
		switch {
		case s <= atMinus && b == '0':
			return atZero, true
		case s <= atMinus || s == atWhole:
			return atWhole, true
		case s == atPoint || s == atFraction:
			return atFraction, true
		case s >= atE:
			return atExponent, true
		}
	case b == '-' && s == atStart:
		return atMinus, true
	case b == '.' && (s == atZero || s == atWhole):
		return atPoint, true
	case (b == 'e' || b == 'E') && s.Accepting() && s != atExponent:
		return atE, true
	case (b == '-' || b == '+') && s == atE:
		return atExponentSign, true
	}
	return s, false
}

// Accepting reports whether the bytes so far are a whole number text.
func (s Syntax) Accepting() bool {
	return s == atZero || s == atWhole || s == atFraction || s == atExponent
}

func isDigit(b byte) bool { return b-'0' <= 9 }
