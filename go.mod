module github.com/sentiglot/sentiglot

go 1.26
