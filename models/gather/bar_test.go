package main

import "testing"

func TestBarrierKnowsCopies(t *testing.T) {
	b := barrierOf([]row{
		{text: repair("RT @user I â€™ m afraid the trains havenâ€™t run on time since 2019 ðŸ˜‚ https // t co / Ab1")},
		{text: "so good"}, {text: "😍"},
	})
	for text, want := range map[string]bool{
		"I’m afraid the trains haven’t run on time since 😂 http://t.co/x": true,
		"Wow: afraid the trains haven't run on time since":                true,
		"SO GOOD!": true, "😍": true,
		"so good to see you": false, "😡": false, "I'm afraid of spiders, and the trains are full of them": false,
	} {
		if b.bars(row{text: text}) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
