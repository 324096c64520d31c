package format

// Dates, times and durations of RFC 3339.

import "fmt"

const (
	hour           = `(?:[01]\d|2[0-3])`
	minute         = `[0-5]\d`
	secondFraction = `(?:\.\d+)?`
)

// date follows the Gregorian calendar for all years from 0000 to 9999.
func date() string {
	const (
		// Two digits that are a multiple of four, other than 00.
		byFour   = `(?:0[48]|[2468][048]|[13579][26])`
		leapYear = `(?:\d\d` + byFour + `|(?:00|` + byFour + `)00)`
	)
	day := anyOf(
		`(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])`,
		`(?:0[13-9]|1[0-2])-(?:29|30)`,
		`(?:0[13578]|1[02])-31`,
	)
	return anyOf(`\d{4}-`+day, leapYear+`-02-29`)
}

// dateTime takes a leap second on any day, as nobody knows the future ones.
func dateTime() string { return date() + `[Tt]` + fullTime() }

func fullTime() string {
	return anyOf(
		hour+`:`+minute+`:`+minute+secondFraction+`(?:[Zz]|[-+]`+hour+`:`+minute+`)`,
		leapSecond(),
	)
}

// leapSecond matches second 60 of 23:59 UTC. Each local minute is that moment
// in one zone to the east and one to the west.
func leapSecond() string {
	const lastMinute = 24*60 - 1
	clock := func(minutes int) string { return fmt.Sprintf("%02d:%02d", minutes/60, minutes%60) }
	hours := make([]string, 24)
	for h := range hours {
		minutes := make([]string, 60)
		for m := range minutes {
			local := h*60 + m
			offsets := `\+` + clock((local+1)%(24*60)) + `|-` + clock(lastMinute-local)
			if local == lastMinute {
				offsets += `|[Zz]`
			}
			minutes[m] = fmt.Sprintf(`%02d:60%s(?:%s)`, m, secondFraction, offsets)
		}
		hours[h] = fmt.Sprintf("%02d:", h) + anyOf(minutes...)
	}
	return anyOf(hours...)
}

// duration follows appendix A, which has no fractions and skips no unit between two others.
func duration() string {
	run := func(large, middle, small string) string {
		last := `\d+` + small
		lastTwo := `\d+` + middle + optional(last)
		return anyOf(`\d+`+large+optional(lastTwo), lastTwo, last)
	}
	clock := `T` + run("H", "M", "S")
	return `P` + anyOf(run("Y", "M", "D")+optional(clock), clock, `\d+W`)
}
