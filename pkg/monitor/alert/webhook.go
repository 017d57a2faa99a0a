package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Webhook gets each notice as JSON.
type Webhook struct {
	// URL is a secret as a whole.
	URL string `koanf:"url"`
	// Authorization is the value of that header.
	Authorization string     `koanf:"authorization"`
	TLS           config.TLS `koanf:"tls"`
}

func (w Webhook) given() bool { return w != Webhook{} }

func (Webhook) key() string { return "alerts.webhook" }

func (w Webhook) validate() error {
	address, err := url.Parse(w.URL)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("alerts.webhook.url must be a URL like https://host/path")
	case address.Scheme == "http" && w.TLS != config.TLS{}:
		return errors.New("alerts.webhook.tls is set, but the url begins with http: write https")
	case strings.ContainsAny(w.Authorization, "\r\n"):
		return errors.New("alerts.webhook.authorization must be one line, such as 'Bearer ${env:TOKEN}'")
	}
	_, err = w.TLS.Load("alerts.webhook.tls")
	return err
}

func (w Webhook) send(ctx context.Context, n Notice) error {
	secure, err := w.TLS.Load("alerts.webhook.tls")
	if err != nil {
		return err
	}
	body, _ := json.Marshal(struct { // these types always marshal
		Notice
		// Text is what chat services show. They read <…> as a link or a mention.
		Text string `json:"text"`
	}{n, strings.ReplaceAll(n.subject()+"\n"+n.Detail, "<", "&lt;")})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "millrace/"+service.Version)
	if w.Authorization != "" {
		request.Header.Set("Authorization", w.Authorization)
	}
	client := http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, DisableKeepAlives: true},
		// Following a redirect would turn the POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	code := response.StatusCode
	err = fmt.Errorf("it answered %d %s", code, http.StatusText(code))
	switch {
	case code < 300:
		return nil
	case code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests:
		return err
	}
	return refusal{fmt.Errorf("%w: check alerts.webhook.url and authorization", err)}
}

// withoutURL names the cause in fixed words. The error's own may hold the URL, its host, or an answer that repeats them.
func withoutURL(err error) error {
	if config.Untrusted(err, "") != nil {
		return errors.New("its certificate is not trusted, or is for another host: check alerts.webhook.tls")
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host's name could not be looked up")
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && failed.Source == nil {
		if _, named := errors.AsType[*net.AddrError](err); !named {
			return failed.Err // such as "connection refused", without the address
		}
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return errors.New("it did not answer in time")
	}
	return errors.New("the connection broke, or the answer was not what the url's http or https calls for")
}
