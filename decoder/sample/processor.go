package sample

import "math"

// Processor is one step between the mask and the draw. Each sees the
// distribution that the steps before it left, renormalised. The zero value
// changes nothing.
type Processor struct {
	kind   kind
	value  float64
	k      int
	ids    []int32
	biases []Bias
}

type kind uint8

const (
	none kind = iota
	temperature
	topK
	topP
	minP
	typical
	logitBias
	allowedIDs
	frequency
	presence
	repetition
	repetitionOfAll
)

// maxTemperature is far past the point where every real row is flat.
const maxTemperature = 1e6

// Bias is a number added to one token's logit. -Inf bans the token.
type Bias struct {
	ID    int32
	Value float64
}

// Temperature divides the logits by t, which is in [0, 1e6]. Zero is greedy: it
// keeps only the first token by rank.
func Temperature(t float64) Processor { return Processor{kind: temperature, value: t} }

// TopK keeps the first k tokens by rank. Zero keeps all.
func TopK(k int) Processor { return Processor{kind: topK, k: k} }

// TopP keeps the shortest prefix by rank whose probability reaches p, which is
// in [0, 1]. It keeps at least one token, and 1 keeps all.
func TopP(p float64) Processor { return Processor{kind: topP, value: p} }

// MinP keeps the tokens that are at least p times as likely as the likeliest,
// for p in [0, 1].
func MinP(p float64) Processor { return Processor{kind: minP, value: p} }

// Typical is locally typical sampling. It orders tokens by how close their
// surprise is to the entropy, and then cuts as TopP does.
func Typical(p float64) Processor { return Processor{kind: typical, value: p} }

// LogitBias adds each bias in turn. It never brings back a removed token.
// The slice is not copied.
func LogitBias(biases []Bias) Processor { return Processor{kind: logitBias, biases: biases} }

// AllowedIDs removes every token that is not listed. The slice is not copied.
func AllowedIDs(ids []int32) Processor { return Processor{kind: allowedIDs, ids: ids} }

// FrequencyPenalty subtracts penalty from a token's logit for each time that it
// occurs in Step.History.
func FrequencyPenalty(penalty float64) Processor { return Processor{kind: frequency, value: penalty} }

// PresencePenalty subtracts penalty once from the logit of each token in Step.History.
func PresencePenalty(penalty float64) Processor { return Processor{kind: presence, value: penalty} }

// RepetitionPenalty divides the positive logits of the tokens in Step.History by
// penalty, which is above zero, and multiplies their other logits by it.
// Occurrences that Step.Forced marks do not count.
func RepetitionPenalty(penalty float64) Processor {
	return Processor{kind: repetition, value: penalty}
}

// RepetitionPenaltyOfAll is RepetitionPenalty with forced occurrences counted too.
func RepetitionPenaltyOfAll(penalty float64) Processor {
	return Processor{kind: repetitionOfAll, value: penalty}
}

// Validate reports a parameter that is out of range, as ErrInvalid. Sample makes
// the same check, and also holds token ids against the row.
func (p Processor) Validate() error { return p.validate(math.MaxInt32) }

func (p Processor) validate(width int) error {
	switch p.kind {
	case temperature:
		return within("temperature", p.value, 0, maxTemperature)
	case topK:
		if p.k < 0 {
			return invalid("top-k is %d, want 0 or more", p.k)
		}
	case topP:
		return within("top-p", p.value, 0, 1)
	case minP:
		return within("min-p", p.value, 0, 1)
	case typical:
		return within("typical-p", p.value, 0, 1)
	case logitBias:
		for _, bias := range p.biases {
			if err := checkIDs("logit bias", width, bias.ID); err != nil {
				return err
			}
			if !(bias.Value <= math.MaxFloat32) {
				return invalid("logit bias of token %d is %v, want a float32 or -Inf", bias.ID, bias.Value)
			}
		}
	case allowedIDs:
		return checkIDs("allowed ids", width, p.ids...)
	case frequency:
		return within("frequency penalty", p.value, -math.MaxFloat32, math.MaxFloat32)
	case presence:
		return within("presence penalty", p.value, -math.MaxFloat32, math.MaxFloat32)
	case repetition, repetitionOfAll:
		if !(p.value > 0 && p.value <= math.MaxFloat32) {
			return invalid("repetition penalty is %v, want a float32 above 0", p.value)
		}
	}
	return nil
}

func within(name string, value, lo, hi float64) error {
	if value >= lo && value <= hi {
		return nil
	}
	return invalid("%s is %v, want %g to %g", name, value, lo, hi)
}

func checkIDs(name string, width int, ids ...int32) error {
	for _, id := range ids {
		if id < 0 {
			return invalid("%s: token id %d is negative", name, id)
		}
		if int(id) >= width {
			return invalid("%s: token id %d is outside the row of %d logits", name, id, width)
		}
	}
	return nil
}
