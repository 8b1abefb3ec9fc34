package sentiglot
import ("testing";"slices";"os")
func TestZZ(t *testing.T){
 ex:=slices.Concat(corpus(t,"semeval2017/en.dev"),corpus(t,"sentistrength/en.all"),corpus(t,"tass/es.train"),corpus(t,"sentistrength/es.all"))
 r,err:=Train(t.Context(),t.TempDir()+"/a.model",Training{Recipe:"bilstm",Examples:ex,Epochs:2},WithVectors(os.Getenv("V")),WithThreads(1))
 t.Log(err); t.Log(r.ExamplesPerSecond)
}
