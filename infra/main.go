// Command infra is the CDK app. It writes a cloud assembly, which the CDK's own command deploys.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
)

func main() {
	settingsFile := flag.String("settings", "", "a YAML `file` of settings; without one, the defaults apply")
	functions := flag.String("functions", "build/functions", "the `folder` that has a folder with a bootstrap for each function")
	out := flag.String("out", "build/cdk.out", "the `folder` to write")
	printArchitecture := flag.Bool("print-architecture", false, "only print the GOARCH to build the functions for")
	flag.Parse()
	settings, err := readSettings(*settingsFile)
	if err != nil {
		fmt.Fprintf(os.Stderr, "error: %s: %s\n", *settingsFile, err)
		os.Exit(1)
	}
	if *printArchitecture {
		fmt.Println(settings.Architecture)
		return
	}
	defer jsii.Close()
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: out, AnalyticsReporting: new(false), Context: &map[string]any{
		// The SAM CLI finds the functions and their code by these.
		"aws:cdk:enable-path-metadata": true, "aws:cdk:enable-asset-metadata": true,
	}})
	newStack(app, settings, *functions)
	app.Synth(nil)
}
