package build

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"landfall/internal/cli/console"
	"landfall/internal/render"
	"landfall/internal/secret"
	"landfall/internal/secret/kms"
	"landfall/internal/settings"
)

// SecretFlags say how encrypted inputs are read.
type SecretFlags struct {
	keys              KeyFlags
	Mode, DefaultMode string
	set               *pflag.FlagSet
}

func (f *SecretFlags) register(flags *pflag.FlagSet, defaultMode string) {
	f.set, f.DefaultMode = flags, defaultMode
	flags.StringVar(&f.Mode, "secrets", defaultMode, "what to do with encrypted inputs: decrypt, keep or mask")
	f.keys.Register(flags)
}

// keepsOnPurpose reports whether the user has asked for ciphertext to be passed on.
func (f *SecretFlags) keepsOnPurpose() bool {
	return f.Mode == string(secret.Keep) && f.set.Changed("secrets")
}

func (f *SecretFlags) apply(c *console.Console, options *render.Options) error {
	mode := secret.Mode(f.Mode)
	if !slices.Contains([]secret.Mode{secret.Decrypt, secret.Keep, secret.Mask}, mode) {
		return fmt.Errorf("--secrets takes decrypt, keep or mask, not %q", f.Mode)
	}
	if f.DefaultMode == string(secret.Mask) && mode != secret.Mask {
		c.Stdout = c.Redactor.Writer(c.Stdout) // this command prints reports, never plaintext
	}
	mappings, err := f.keys.Mappings()
	if err != nil {
		return err
	}
	keys := f.keys.Options(c)
	keys.Offline, _ = f.set.GetBool("offline") // false for a command without the flag
	options.Secrets = secret.New(secret.Options{Mode: mode, Keys: keys, Mappings: mappings, Redactor: c.Redactor})
	return nil
}

// KeyFlags say how master keys are used.
type KeyFlags struct {
	awsProfile          string
	timeout             time.Duration
	mappings, variables []string
}

// Register adds the flags.
func (f *KeyFlags) Register(flags *pflag.FlagSet) {
	flags.StringVar(&f.awsProfile, "aws-profile", "", "the AWS profile for every AWS KMS key, whatever a file names")
	flags.DurationVar(&f.timeout, "key-timeout", kms.DefaultTimeout, "how long to wait for a key service, retries included")
	flags.StringArrayVar(&f.mappings, "kms-file", nil, "a `mapping` of a path to raw KMS ciphertext: plaintext=PATH,ciphertext=PATH,key=KEY (repeatable)")
	flags.StringArrayVar(&f.variables, "kms-var", nil, "a variable for the KMS files of "+settings.Name+", as `NAME=VALUE`, or NAME to take it from the environment (repeatable)")
}

// Options returns those for reaching the master keys.
func (f *KeyFlags) Options(c *console.Console) kms.Options {
	return kms.Options{
		Getenv: os.Getenv, AWSProfile: f.awsProfile, Timeout: f.timeout,
		Notice: func(text string) { fmt.Fprintln(c.Stderr, "notice:", text) },
	}
}

// Mappings returns those of --kms-file, with the variables of --kms-var.
func (f *KeyFlags) Mappings() (*secret.Mappings, error) {
	mappings := &secret.Mappings{Variable: f.variable}
	for _, text := range f.mappings {
		file, err := parseMapping(text)
		if err != nil {
			return nil, err
		}
		mappings.Given = append(mappings.Given, file)
	}
	return mappings, nil
}

func parseMapping(text string) (secret.RawFile, error) {
	file := secret.RawFile{Dir: console.WorkingDir()}
	fields := map[string]*string{"plaintext": &file.Plaintext, "ciphertext": &file.Ciphertext, "key": &file.Key, "additionalData": &file.AdditionalData}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		if key, isContext := strings.CutPrefix(name, "context."); isContext {
			if file.Context == nil {
				file.Context = map[string]string{}
			}
			file.Context[key] = value
		} else if field := fields[name]; field != nil {
			*field = value
		} else {
			return file, fmt.Errorf("--kms-file has no field %q; it takes plaintext, ciphertext, key, additionalData and context.NAME", name)
		}
	}
	return file, file.Validate()
}

// variable gives a mapping only what the user offers, and the few variables that name a cloud
// project or region. A repository could otherwise send any token to its own key service's log.
func (f *KeyFlags) variable(name string) string {
	for _, given := range slices.Backward(f.variables) {
		if value, ok := strings.CutPrefix(given, name+"="); ok {
			return value
		}
	}
	public := []string{"PROJECT_ID", "PROJECT_NUMBER", "LOCATION", "GOOGLE_CLOUD_PROJECT", "AWS_ACCOUNT_ID", "AWS_REGION", "AWS_DEFAULT_REGION"}
	if slices.Contains(f.variables, name) || slices.Contains(public, name) {
		return os.Getenv(name)
	}
	return ""
}
