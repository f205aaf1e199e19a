// Command localkms runs a command against a stand-in for Cloud KMS on a loopback port, so that the
// example works without a Google Cloud project.
//
//	go run ./examples/cloud-build-kms/localkms COMMAND [ARG...]
package main

import (
	"log"
	"os"
	"os/exec"

	"landfall/internal/secret/kmstest"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: localkms COMMAND [ARG...]")
	}
	server := kmstest.Start()
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Env = append(append(os.Environ(), server.Env()...), "PROJECT_ID=demo-project")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	server.Close()
	if err != nil {
		log.Fatal(err)
	}
}
