package format

// URIs (RFC 3986), IRIs (RFC 3987) and URI templates (RFC 6570).

const (
	percentEncoded = `%` + hex + hex
	// The unreserved characters and the sub-delims, for use inside a class.
	uriCharacters = `\-A-Za-z0-9._~!$&'()*+,;=`

	// ucschar and iprivate of RFC 3987. The last two code points of each plane are no characters.
	iriCharacters = "\u00A0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF" +
		"\U00010000-\U0001FFFD\U00020000-\U0002FFFD\U00030000-\U0003FFFD\U00040000-\U0004FFFD" +
		"\U00050000-\U0005FFFD\U00060000-\U0006FFFD\U00070000-\U0007FFFD\U00080000-\U0008FFFD" +
		"\U00090000-\U0009FFFD\U000A0000-\U000AFFFD\U000B0000-\U000BFFFD\U000C0000-\U000CFFFD" +
		"\U000D0000-\U000DFFFD\U000E1000-\U000EFFFD"
	privateCharacters = "\uE000-\uF8FF\U000F0000-\U000FFFFD\U00100000-\U0010FFFD"
)

// identifierSyntax holds what IRIs add to URIs.
type identifierSyntax struct {
	anywhere, inQuery string
}

var (
	uriSyntax = identifierSyntax{}
	iriSyntax = identifierSyntax{anywhere: iriCharacters, inQuery: privateCharacters}
)

// character matches one character of a component that allows these delimiters.
func (s identifierSyntax) character(delimiters string) string {
	return anyOf(`[`+uriCharacters+s.anywhere+delimiters+`]`, percentEncoded)
}

const scheme = `[A-Za-z][-A-Za-z0-9+.]*:`

// networkPath is an authority and the path after it. An IPv4 address needs no
// case of its own, since it is also a registered name.
func (s identifierSyntax) networkPath() string {
	literal := `\[` + anyOf(ipv6(), `[Vv]`+hex+`+\.[`+uriCharacters+`:]+`) + `\]`
	return `//` + optional(s.character(`:`)+`*@`) + anyOf(literal, s.character(``)+`*`) + `(?::\d*)?` + s.segments()
}

func (s identifierSyntax) segments() string { return optional(`/` + s.character(`:@/`) + `*`) }

// rootlessPath is any path that does not begin with a slash.
func (s identifierSyntax) rootlessPath() string {
	return optional(s.character(`:@`) + s.character(`:@/`) + `*`)
}

func (s identifierSyntax) queryAndFragment() string {
	return optional(`\?`+s.character(`:@/?`+s.inQuery)+`*`) + optional(`#`+s.character(`:@/?`)+`*`)
}

func (s identifierSyntax) absolute() string {
	return scheme + anyOf(s.networkPath(), `/?`+s.rootlessPath()) + s.queryAndFragment()
}

// reference may lack the scheme. Its first segment then has no colon.
func (s identifierSyntax) reference() string {
	return anyOf(
		optional(scheme)+s.networkPath(),
		anyOf(scheme+`/?`, `/`)+s.rootlessPath(),
		optional(s.character(`@`)+`+`+s.segments()),
	) + s.queryAndFragment()
}

// uriTemplate has all four levels, without the operators that are only reserved.
// A literal apostrophe is allowed, as in the RFC's own examples.
func uriTemplate() string {
	literal := anyOf(`[`+uriCharacters+iriCharacters+privateCharacters+`:/?#\[\]@]`, percentEncoded)
	variable := separated(anyOf(`\w`, percentEncoded), `\.?`) + `(?:\*|:[1-9]\d{0,3})?`
	return repeated(literal + `|\{[+#./;?&]?` + separated(variable, `,`) + `\}`)
}
