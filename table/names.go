package table

import (
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Column names are a shortcut. A column whose name is in none of these lists
// is still found by what it holds.

var textNames = nameSet(`text texts fulltext rawtext tweet tweets tweettext content body comment comments
	commenttext review reviews reviewtext reviewbody message sentence post feedback caption selftext
	utterance opinion response answer textdisplay textoriginal
	texto textos comentario comentarios mensaje reseña contenido opinión respuesta frase tuit comentário mensagem conteúdo
	texte commentaire commentaires avis contenu phrase testo commento messaggio recensione contenuto
	kommentar kommentare inhalt nachricht beitrag satz tekst bericht opmerking teksti kommentti
	treść komentarz opinia wiadomość komentář komentár komentar besedilo vsebina poruka sadržaj szöveg hozzászólás
	comentariu metin yorum mesaj teks ulasan nộidung bìnhluận
	текст комментарий отзыв сообщение твит коментар відгук κείμενο σχόλιο نص النص تعليق التعليق متن טקסט תגובה
	पाठ टिप्पणी ข้อความ 文本 内容 內容 评论 評論 正文 テキスト 本文 コメント 텍스트 내용 댓글 리뷰`)

var labelNames = nameSet(`label labels sentiment polarity class gold goldlabel truelabel ytrue target handlabel
	annotation rating stars
	etiqueta sentimiento polaridad clase sentimento rótulo polaridade étiquette polarité classe etichetta polarità
	stimmung klasse polarität etykieta wydźwięk oznaka címke etiket duygu sentimen
	метка тональность класс оценка ετικέτα تصنيف 标签 情感 ラベル 感情 레이블 감정`)

var predictionNames = nameSet(`predicted prediction predictions pred preds ypred predictedlabel predlabel predictedsentiment`)

func nameSet(names string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for name := range strings.FieldsSeq(names) {
			set[nameKey(name)] = true
		}
		return set
	})
}

func inName(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// nameKey makes "Full Text ", "full_text" and "fullText" equal. It is "" for
// what is too long to be a name.
func nameKey(name string) string {
	if len(name) > 1000 {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if inName(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// hasWord reports whether any word of name is in the set.
func hasWord(name string, set map[string]bool) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !inName(r) }) {
		if set[nameKey(word)] {
			return true
		}
	}
	return false
}
