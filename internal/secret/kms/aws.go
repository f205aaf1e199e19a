package kms

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	awskms "github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"landfall/internal/once"
)

// awsService keeps one client for each way of signing in, so a role is assumed once a run.
type awsService struct {
	options  Options
	profiles once.Map[string, bool]
	sessions once.Map[awsLogin, *awsSession]
}

type awsLogin struct{ region, profile, role string }

type awsSession struct {
	client *awskms.Client
	who    string // the credentials, before any role is assumed
}

func (s *awsService) encrypt(ctx context.Context, key Key, plaintext []byte) ([]byte, error) {
	session, err := s.session(ctx, key)
	if err != nil {
		return nil, err
	}
	reply, err := session.client.Encrypt(ctx, &awskms.EncryptInput{KeyId: &key.ID, Plaintext: plaintext, EncryptionContext: key.Context})
	if err != nil {
		return nil, session.explain(err)
	}
	if len(reply.CiphertextBlob) == 0 {
		return nil, errEmptyReply()
	}
	return reply.CiphertextBlob, nil
}

func (s *awsService) decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error) {
	session, err := s.session(ctx, key)
	if err != nil {
		return nil, err
	}
	reply, err := session.client.Decrypt(ctx, &awskms.DecryptInput{KeyId: &key.ID, CiphertextBlob: ciphertext, EncryptionContext: key.Context})
	if err != nil {
		return nil, session.explain(err)
	}
	if len(reply.Plaintext) == 0 {
		return nil, errEmptyReply()
	}
	return reply.Plaintext, nil
}

// session returns a client that has credentials.
func (s *awsService) session(ctx context.Context, key Key) (*awsSession, error) {
	parsed, err := arn.Parse(key.ID)
	// The region becomes part of a host name.
	if err != nil || parsed.Service != "kms" || parsed.Region == "" || strings.Trim(parsed.Region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return nil, errors.New("not the ARN of a key or alias (arn:aws:kms:REGION:ACCOUNT:key/ID)")
	}
	profile, origin := s.chooseProfile(ctx, key.Profile)
	login := awsLogin{region: parsed.Region, profile: profile, role: key.Role}
	return s.sessions.Do(login, func() (*awsSession, error) { return newAWSSession(ctx, login, origin) })
}

// chooseProfile prefers the flag, then the file's profile if this machine has it, then none.
func (s *awsService) chooseProfile(ctx context.Context, inFile string) (profile, origin string) {
	if flag := s.options.AWSProfile; flag != "" {
		return flag, fmt.Sprintf("profile %q (--aws-profile)", flag)
	}
	if inFile != "" && s.hasProfile(ctx, inFile) {
		return inFile, fmt.Sprintf("profile %q (the file's aws_profile)", inFile)
	}
	if name := s.options.Getenv("AWS_PROFILE"); name != "" {
		return "", fmt.Sprintf("the default chain with AWS_PROFILE=%s", name)
	}
	return "", "the default chain"
}

func (s *awsService) hasProfile(ctx context.Context, name string) bool {
	exists, _ := s.profiles.Do(name, func() (bool, error) {
		_, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(name))
		if !errors.As(err, &config.SharedConfigProfileNotExistError{}) {
			return true, nil
		}
		s.options.Notice(fmt.Sprintf("an encrypted file names the AWS profile %q, which this machine lacks; using the default credential chain", name))
		return false, nil
	})
	return exists
}

func newAWSSession(ctx context.Context, login awsLogin, origin string) (*awsSession, error) {
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = maxInFlight })
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(login.region),
		config.WithSharedConfigProfile(login.profile),
		config.WithHTTPClient(transport),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", origin, err)
	}
	credentials, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, loginError{fmt.Errorf("no credentials from %s: %w", origin, err)}
	}
	id := credentials.AccessKeyID
	session := &awsSession{who: fmt.Sprintf("access key …%s from %s (%s)", id[max(0, len(id)-4):], origin, credentialSource(credentials.Source))}
	if login.role != "" {
		// Trust policies written for sops may require its session name's prefix.
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), login.role,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "sops@landfall" }))
	}
	session.client = awskms.NewFromConfig(cfg, func(o *awskms.Options) { o.Retryer = aws.NopRetryer{} })
	return session, nil
}

// explain says whose request failed, and cuts the SDK's chain of wrappers down to the answer.
func (s *awsSession) explain(err error) error {
	var answer smithy.APIError
	if !errors.As(err, &answer) {
		return markAWS(err, fmt.Errorf("with %s: %w", s.who, err))
	}
	return markAWS(err, fmt.Errorf("with %s: %s", s.who, strings.TrimSuffix(answer.ErrorCode()+": "+answer.ErrorMessage(), ": ")))
}

func credentialSource(source string) string {
	if source == config.CredentialsSourceName {
		return "AWS_ACCESS_KEY_ID"
	}
	return strings.TrimPrefix(source, "SharedConfigCredentials: ")
}

// markAWS returns explained, marked as transient if the SDK would retry cause and has not yet.
func markAWS(cause, explained error) error {
	_, exhausted := errors.AsType[*retry.MaxAttemptsError](cause)
	switch {
	case retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(cause).Bool():
		return throttled(explained)
	case !exhausted && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(cause).Bool():
		return transientError{explained}
	default:
		return explained
	}
}
