package prepare

import "strings"

const genericDomains = " aero asia biz cat com coop edu gov info int jobs mil mobi museum name net org pro tel travel xxx "

// countryDomains holds the second letters that go with each first, from a to z,
// in the country domains of 2012.
var countryDomains = [26]string{
	"cdefgilmnoqrstuwxz", "abdefghijmnorstvwyz", "acdfghiklmnorsuvxyz", "dejkmoz", "ceghrstu", "ijkmor", "abdefghilmnpqrstuwy",
	"kmnrtu", "delmnoqrst", "emop", "eghimnprwyz", "abcikrstuvy", "acdeghklmnopqrstuvwxyz", "acefgilopruz", "m", "aefghklmnrstwy", "a",
	"eosuw", "abcdeghijklmnorstuvyz", "cdfghjklmnoprtvwz", "agksyz", "aceginu", "fs", "", "et", "amw",
}

func isCountry(name []rune) bool {
	return len(name) == 2 && 'a' <= name[0] && name[0] <= 'z' && strings.ContainsRune(countryDomains[name[0]-'a'], name[1])
}

func isDomain(name []rune) bool {
	return isCountry(name) || strings.Contains(genericDomains, " "+string(name)+" ")
}

func (w *word) link(i int) int {
	start := w.spells(i, "http://", "https://")
	if start == 0 && w.boundary(i) {
		start = w.spells(i, "www.")
	}
	if start > 0 && w.linkEnd(start) > 0 {
		return w.linkEnd(start)
	}
	if !w.boundary(i) {
		return 0
	}
	// A bare host has two to five names, or a sixth that is a country's. The longest wins.
	found, afterDomain := 0, false
	for n, dot := 2, w.skip(i, plainOr("-")); n <= 6 && dot > i && w.at(dot) == '.' && isPlain(w.at(dot+1)); n++ {
		end := w.skip(dot+1, isPlain)
		name := w.runes[dot+1 : end]
		if (n < 6 && isDomain(name) || afterDomain && isCountry(name)) && !isWord(w.at(end)) && w.linkEnd(end) > 0 {
			found = w.linkEnd(end)
		}
		dot, afterDomain = end, isDomain(name)
	}
	return found
}

// linkEnd finds the rest of a link after its scheme or host, less any
// punctuation that closes it.
func (w *word) linkEnd(i int) int {
	hasPath := !w.is(i, " .<>")
	if hasPath {
		i++
	}
	for {
		next := i
		for !w.is(next, " <>") && w.spells(next, "..") == 0 && w.is(next, `'"“”‘’.?!…,:;`) {
			next++
		}
		if w.is(next, " <>") || w.spells(next, "..") > 0 {
			return i
		} else if !hasPath {
			return 0
		}
		i = next + 1
	}
}

// address finds an e-mail address.
func (w *word) address(i int) int {
	if isWord(w.at(i - 1)) {
		return 0
	}
	at := w.skip(i, plainOr("._%+-"))
	if at == i || w.at(at) != '@' {
		return 0
	}
	for dot := w.skip(at+1, plainOr(".-")) - 1; dot > at+1; dot-- {
		if w.at(dot) != '.' {
			continue
		}
		if end := w.skip(dot+1, isLatin); end > dot+2 && end <= dot+5 && !isWord(w.at(end)) {
			return end
		}
	}
	return 0
}
