package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/spf13/cobra"

	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/parse"
)

func (a *app) clientMetadataCommand() *cobra.Command {
	var redirectURI, keyFile string
	cmd := &cobra.Command{
		Use:     "client-metadata URL",
		Short:   "Print a client metadata document to publish at URL, for --client-metadata-url",
		Example: "  mcpwalk client-metadata https://app.example/client.json > client.json",
		Args:    between(1, 1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if !isDocumentURL(args[0]) {
				return errors.New("the URL" + wantsDocumentURL)
			}
			if parse.URL(redirectURI).Scheme == "" {
				return errors.New("--redirect-uri must be a whole URL, such as http://127.0.0.1:8976/callback")
			}
			var key *jose.SigningKey
			if keyFile != "" {
				key, err = readSigningKey(keyFile)
			}
			if err != nil {
				return fmt.Errorf("--client-key %s: %w", keyFile, err)
			}
			encoder := json.NewEncoder(a.out)
			encoder.SetIndent("", "  ")
			return encoder.Encode(oauth.NewClientDocument(args[0], redirectURI, key))
		},
	}
	cmd.Flags().StringVar(&redirectURI, "redirect-uri", "http://127.0.0.1/callback", "the callback's `URI`; on loopback, any port goes with it")
	cmd.Flags().StringVar(&keyFile, "client-key", "", "publish the public half of the private key in this `FILE`, for private_key_jwt")
	return cmd
}

const wantsDocumentURL = " must be an https URL with a path and no fragment, such as https://app.example/client.json"

func isDocumentURL(url string) bool {
	return parse.Secure(url) && len(parse.URL(url).Path) > 1 && !strings.Contains(url, "#")
}
