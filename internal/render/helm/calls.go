package helm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// LostKey stands for the private key of a certificate that was read back from a cluster without it.
const LostKey = "landfall-has-no-such-private-key"

// A Call is one use of a function that answers differently each time, such as randAlphaNum, genCA or now.
// Its result is one text, or a certificate and its key.
type Call struct {
	// Template is the file that is being rendered, as CHART/templates/FILE.
	Template, Function string
	// Arguments is a digest.
	Arguments string

	function reflect.Value
	args     []reflect.Value
}

// makesUpValues reports whether a function can answer differently each time.
func makesUpValues(name string) bool {
	switch name {
	case "uuidv4", "now", "ago", "shuffle", "bcrypt", "htpasswd", "encryptAES":
		return true
	}
	return strings.HasPrefix(name, "rand") || strings.HasPrefix(name, "gen")
}

// answered returns a function of the same type, whose results come from answer.
func (r *run) answered(name string, function any, answer func(Call) ([]string, error)) any {
	original := reflect.ValueOf(function)
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		digest := sha256.New()
		for _, arg := range args {
			requireFinite(arg)
			fmt.Fprintf(digest, "%q\n", asTexts(concrete(arg)))
		}
		texts, err := answer(Call{r.executing, name, hex.EncodeToString(digest.Sum(nil)[:12]), original, args})
		var result reflect.Value
		if err == nil {
			result, err = fromTexts(texts, original.Type().Out(0))
		}
		if err != nil {
			panic(err) // text/template makes it the call's error
		}
		return []reflect.Value{result, reflect.Zero(reflect.TypeFor[error]())}[:original.Type().NumOut()]
	}).Interface()
}

// Make gives a new result. A certificate whose authority has a LostKey is signed by a throwaway one.
func (c Call) Make() ([]string, error) {
	args := c.args
	if issuer := c.Issuer(); issuer != nil && issuer[1] == LostKey {
		throwaway := reflect.ValueOf(functions()["genCA"]).Call([]reflect.Value{reflect.ValueOf("throwaway"), reflect.ValueOf(1)})
		args = slices.Clone(args)
		args[issuerArgument] = throwaway[0]
	}
	results := c.function.Call(args)
	if len(results) > 1 && !results[1].IsNil() {
		return nil, results[1].Interface().(error)
	}
	return asTexts(results[0]), nil
}

const issuerArgument = 4

// Issuer returns the certificate and key that sign the result, or nil.
func (c Call) Issuer() []string {
	if !strings.HasPrefix(c.Function, "genSignedCert") {
		return nil
	}
	return asTexts(c.args[issuerArgument])
}

func asTexts(value reflect.Value) []string {
	if !value.IsValid() {
		return nil
	}
	if moment, isTime := value.Interface().(time.Time); isTime {
		return []string{moment.Format(time.RFC3339Nano)}
	}
	if isCertificate(value.Type()) {
		return []string{value.Field(0).String(), value.Field(1).String()}
	}
	return []string{fmt.Sprint(value.Interface())}
}

// isCertificate recognises sprig's pair of Cert and Key, whose type is not exported.
func isCertificate(kind reflect.Type) bool {
	return kind.Kind() == reflect.Struct && kind.Name() == "certificate"
}

func fromTexts(texts []string, kind reflect.Type) (reflect.Value, error) {
	result := reflect.New(kind).Elem()
	if len(texts) != len(asTexts(result)) {
		return result, fmt.Errorf("its recorded result has %d parts", len(texts))
	}
	switch {
	case kind == reflect.TypeFor[time.Time]():
		moment, err := time.Parse(time.RFC3339Nano, texts[0])
		return reflect.ValueOf(moment), err
	case kind.Kind() == reflect.Int:
		number, err := strconv.Atoi(texts[0])
		return reflect.ValueOf(number), err
	case isCertificate(kind):
		result.Field(0).SetString(texts[0])
		result.Field(1).SetString(texts[1])
	default:
		result.SetString(texts[0])
	}
	return result, nil
}
