package kms

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// googleLogin is a source of Google access tokens.
type googleLogin struct {
	tokens       oauth2.TokenSource
	origin       string
	quotaProject string
}

// GoogleTokens finds the user's Google credentials: GOOGLE_CREDENTIALS (a path or JSON), an access
// token in GOOGLE_OAUTH_ACCESS_TOKEN or CLOUDSDK_AUTH_ACCESS_TOKEN, or the application default ones.
func GoogleTokens(ctx context.Context, getenv func(string) string, scopes ...string) (oauth2.TokenSource, error) {
	login, err := findGoogleLogin(ctx, getenv, scopes)
	if err != nil {
		return nil, err
	}
	return login.tokens, nil
}

// googleKeyFile is what we read of a credentials file.
type googleKeyFile struct {
	Type         google.CredentialsType `json:"type"`
	Email        string                 `json:"client_email"`
	QuotaProject string                 `json:"quota_project_id"`
}

func findGoogleLogin(ctx context.Context, getenv func(string) string, scopes []string) (*googleLogin, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: DefaultTimeout})
	if given := getenv("GOOGLE_CREDENTIALS"); given != "" {
		credentials, err := parseGoogleCredentials(ctx, given, scopes)
		if err != nil {
			return nil, err
		}
		return newGoogleLogin(credentials, "GOOGLE_CREDENTIALS", getenv), nil
	}
	for _, name := range []string{"GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"} {
		if token := getenv(name); token != "" {
			return &googleLogin{tokens: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), origin: "the token in " + name}, nil
		}
	}
	credentials, err := google.FindDefaultCredentials(ctx, scopes...)
	if err != nil {
		return nil, fmt.Errorf("no Google credentials (try `gcloud auth application-default login`): %w", err)
	}
	return newGoogleLogin(credentials, "application default credentials", getenv), nil
}

func parseGoogleCredentials(ctx context.Context, pathOrJSON string, scopes []string) (*google.Credentials, error) {
	content, err := os.ReadFile(pathOrJSON)
	if err != nil {
		content = []byte(pathOrJSON)
	}
	var file googleKeyFile
	if json.Unmarshal(content, &file) != nil {
		return nil, errors.New("GOOGLE_CREDENTIALS is neither a readable key file nor its JSON")
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, content, file.Type, scopes...)
	if err != nil {
		return nil, fmt.Errorf("GOOGLE_CREDENTIALS: %w", err)
	}
	return credentials, nil
}

func newGoogleLogin(credentials *google.Credentials, origin string, getenv func(string) string) *googleLogin {
	var file googleKeyFile
	if json.Unmarshal(credentials.JSON, &file) == nil && file.Email != "" {
		origin += " (" + file.Email + ")"
	}
	return &googleLogin{
		tokens:       credentials.TokenSource,
		origin:       origin,
		quotaProject: cmp.Or(getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject),
	}
}

// authorize adds a token to the request. A token source takes no context, so the wait is bounded here.
func (l *googleLogin) authorize(request *http.Request) error {
	var token *oauth2.Token
	done := make(chan error, 1)
	go func() {
		var err error
		token, err = l.tokens.Token()
		done <- err
	}()
	select {
	case <-request.Context().Done():
		return fmt.Errorf("waiting for an access token: %w", request.Context().Err())
	case err := <-done:
		var refused *oauth2.RetrieveError
		if errors.As(err, &refused) && refused.Response != nil {
			err = withStatus(refused.Response.StatusCode, err)
			if !isTransient(err) {
				return loginError{err}
			}
		}
		if err != nil {
			return err
		}
	}
	token.SetAuthHeader(request)
	if l.quotaProject != "" {
		request.Header.Set("X-Goog-User-Project", l.quotaProject)
	}
	return nil
}
