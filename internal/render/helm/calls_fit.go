package helm

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// Fits reports whether an earlier result still says what the arguments ask for: a hash is of this
// password, a certificate is for these names and has not expired. A random text fits at any length.
func (c Call) Fits(result []string) bool {
	text := func(i int) string { return c.args[i].String() }
	switch c.Function {
	case "bcrypt":
		return bcrypt.CompareHashAndPassword([]byte(result[0]), []byte(text(0))) == nil
	case "htpasswd":
		hash, isOfUser := strings.CutPrefix(result[0], text(0)+":")
		return isOfUser && bcrypt.CompareHashAndPassword([]byte(hash), []byte(text(1))) == nil
	case "encryptAES":
		return decrypted(text(0), result[0]) == text(1)
	case "shuffle":
		return slices.Equal(slices.Sorted(slices.Values([]rune(result[0]))), slices.Sorted(slices.Values([]rune(text(0)))))
	case "genPrivateKey":
		label := map[string]string{"": "RSA ", "rsa": "RSA ", "dsa": "DSA ", "ecdsa": "EC "}[text(0)]
		return strings.HasPrefix(result[0], "-----BEGIN "+label+"PRIVATE KEY")
	case "now", "ago", "randInt":
		_, err := fromTexts(result, c.function.Type().Out(0))
		return err == nil
	}
	return !isCertificate(c.function.Type().Out(0)) || c.certificateFits(result[0])
}

// HasExpired reports whether a result is a certificate whose time is over.
func HasExpired(result []string) bool {
	certificate := parseCertificate(result[0])
	return certificate != nil && time.Now().After(certificate.NotAfter)
}

func decrypted(password, ciphertext string) (plain string) {
	defer func() { _ = recover() }() // sprig trusts the length and the padding
	plain, _ = functions()["decryptAES"].(func(string, string) (string, error))(password, ciphertext)
	return plain
}

// certificateFits relies on the order of arguments: name, [addresses, DNS names,] days, [authority,] [key].
func (c Call) certificateFits(text string) bool {
	certificate := parseCertificate(text)
	if certificate == nil || certificate.Subject.CommonName != c.args[0].String() || HasExpired([]string{text}) {
		return false
	}
	days := c.args[1]
	if !strings.HasPrefix(c.Function, "genCA") {
		days = c.args[3]
		sameAddress := func(have net.IP, want string) bool { return have.Equal(net.ParseIP(want)) }
		if !slices.EqualFunc(certificate.IPAddresses, listed(c.args[1]), sameAddress) || !slices.Equal(certificate.DNSNames, listed(c.args[2])) {
			return false
		}
	}
	if lifetime := certificate.NotAfter.Sub(certificate.NotBefore); (lifetime - time.Duration(days.Int())*24*time.Hour).Abs() > time.Hour {
		return false
	}
	if issuer := c.Issuer(); issuer != nil {
		if authority := parseCertificate(issuer[0]); authority == nil || certificate.CheckSignatureFrom(authority) != nil {
			return false
		}
	}
	if strings.HasSuffix(c.Function, "WithKey") {
		_, err := tls.X509KeyPair([]byte(text), []byte(c.args[len(c.args)-1].String()))
		return err == nil
	}
	return true
}

func listed(list reflect.Value) []string {
	texts := make([]string, list.Len())
	for i := range texts {
		texts[i] = fmt.Sprint(list.Index(i).Interface())
	}
	return texts
}

func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes) // nil for any other block
	return certificate
}
