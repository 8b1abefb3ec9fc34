package tokenize

// The grapheme classes of Unicode's annex 29.
const (
	gOther props = iota
	gCR
	gLF
	gControl
	gExtend
	gZWJ
	gSpacingMark
	gPrepend
	gRegional
	gL
	gV
	gT
	gLV
	gLVT
	gPictograph
	gConsonant

	graphemeClass props = 15
)

const zeroWidthNonJoiner = '\u200c'

// graphemeLen returns the length of the first extended grapheme cluster of s.
// The libraries that do this follow an older Unicode than the reference does.
func graphemeLen(s string) int {
	var (
		prev   props
		base   props // the class of the last character that extends no other
		linked bool  // a linker has followed the base
		flag   bool  // the last two characters are a pair of regional indicators
	)
	for i, r := range s {
		p := propsOf(r)
		class := p & graphemeClass
		var joins bool
		switch {
		case i == 0:
			joins = true
		case gCR <= prev && prev <= gControl, gCR <= class && class <= gControl:
			joins = prev == gCR && class == gLF
		case gExtend <= class && class <= gSpacingMark, prev == gPrepend:
			joins = true
		case prev == gL:
			joins = class == gL || class == gV || class == gLV || class == gLVT
		case prev == gV, prev == gLV:
			joins = class == gV || class == gT
		case prev == gT, prev == gLVT:
			joins = class == gT
		case class == gRegional:
			joins = prev == gRegional && !flag
		case class == gPictograph:
			joins = base == gPictograph && prev == gZWJ
		case class == gConsonant:
			joins = base == gConsonant && linked
		}
		if !joins {
			return i
		}
		switch {
		case class != gExtend && class != gZWJ:
			base, linked = class, false
		case base == gPictograph && prev == gZWJ, base == gConsonant && r == zeroWidthNonJoiner:
			base = gOther
		case p&isLinker != 0:
			linked = true
		}
		flag = class == gRegional && prev == gRegional
		prev = class
	}
	return len(s)
}
