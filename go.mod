module github.com/tokenjig/tokenjig

go 1.26
