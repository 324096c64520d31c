package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tokenjig/tokenjig/internal/userfile"
)

// inputName is what messages call the file at path.
func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// openInput opens a file, or standard input for "-".
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(path)
}

// readInput reads a file of bounded size, or standard input for "-".
func readInput(cmd *cobra.Command, path string) ([]byte, error) {
	in, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return userfile.ReadAll(inputName(path), in)
}

// readJSON is readInput for JSON or YAML as people save them. It returns strict JSON.
func readJSON(cmd *cobra.Command, path string) ([]byte, error) {
	data, err := readInput(cmd, path)
	if err != nil {
		return nil, err
	}
	return userfile.JSON(inputName(path), data)
}
