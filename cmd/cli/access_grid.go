package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"mcpwalk/cmd/config"
	"mcpwalk/cmd/logins"
	"mcpwalk/flow"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
)

type gridOptions struct {
	repetition
	ids, as, asToken []string
	key, object      string
}

func (a *app) gridCommand() *cobra.Command {
	var g gridOptions
	cmd := &cobra.Command{
		Use:   "grid URL TOOL --ids IDS [KEY=VALUE ...]",
		Short: "Call one tool with many resource ids, as one or more logins, to see who may do what",
		Long:  "Each cell has the outcome, the reason and the time. A refusal is the answer: there is no step-up.",
		Example: "  mcpwalk grid https://notes.example/mcp read_note --ids note-a1,note-b1\n" +
			"  mcpwalk grid https://notes.example/mcp read_note --ids @ids.txt --as alice --as bob=notes:read --as anonymous",
	}
	cmd.Flags().StringArrayVar(&g.ids, "ids", nil, "the `IDS`, between commas; or @FILE or - with one a line, or a JSON array")
	cmd.Flags().StringVar(&g.key, "id-arg", "", "the `NAME` of the argument that takes the id (default: as the tool's schema suggests)")
	cmd.Flags().StringArrayVar(&g.as, "as", nil, "a column with its own login: `NAME[=SCOPES]`; anonymous has no token")
	cmd.Flags().StringArrayVar(&g.asToken, "as-token", nil, "a column with a token that you have: `NAME=TOKEN`")
	argsFlag(cmd, &g.object)
	g.consentFlag(cmd)
	return a.onServer(cmd, 1, math.MaxInt, func(ctx context.Context, c flow.Config, args []string) error {
		ids, badIDs := a.readIDs(g.ids)
		who, badLogins := g.identities()
		arguments, err := a.readArguments(g.object, args[1:])
		if err := cmp.Or(err, badIDs, badLogins); err != nil {
			return err
		}
		grid := trace.Survey{Kind: trace.GridSurvey, Name: args[0], Key: g.key, IDs: ids}
		return a.survey(ctx, grid.Kind, grid.Name, func(r *run) error {
			return r.fill(ctx, r.server(logins.Resume(c, a.say)), grid, arguments, who, g.repetition)
		})
	})
}

func (a *app) readIDs(values []string) (all []string, err error) {
	for _, value := range values {
		typed, unread := a.readValue(value)
		ids, err := access.IDs(typed)
		if err := cmp.Or(unread, err); err != nil {
			return nil, fmt.Errorf("--ids: %w", err)
		}
		all = append(all, ids...)
	}
	if len(all) == 0 || len(all) > access.MaxIDs {
		return nil, fmt.Errorf("--ids needs from 1 to %d resource ids, such as --ids note-a1,note-b1", access.MaxIDs)
	}
	return all, nil
}

func (g gridOptions) identities() (all []survey.Identity, err error) {
	for i, typed := range slices.Concat(g.as, g.asToken) {
		name, value, hasValue := strings.Cut(typed, "=")
		who := survey.Identity{Name: name}
		if i >= len(g.as) {
			who.Token = config.Token(value)
			if strings.Trim(who.Token, "=") == "" {
				return nil, errors.New("--as-token takes NAME=TOKEN")
			}
		} else if hasValue {
			who.Scopes = new(access.Scopes(value))
		}
		if name == "" || name == survey.Anonymous && hasValue || slices.ContainsFunc(all, func(other survey.Identity) bool { return other.Name == name }) {
			return nil, errors.New("each --as and --as-token needs a name of its own, and anonymous takes no value")
		}
		all = append(all, who)
	}
	return all, nil
}

func (r *run) fill(ctx context.Context, server survey.Server, grid trace.Survey, arguments toolArguments, who []survey.Identity, p repetition) error {
	logins, lister, err := server.LogInAll(ctx, who, r.aside)
	if err != nil {
		return errStopped
	}
	tool, err := r.repeatable(ctx, lister.Walker, grid.Name, p)
	if err != nil {
		return err
	}
	grid.Key = cmp.Or(grid.Key, access.Key(tool))
	if grid.Key == "" {
		return fmt.Errorf("say with --id-arg which argument of %s takes the id", grid.Name)
	}
	request, err := arguments.call(ctx, lister.Walker, grid.Name)
	if err != nil {
		return err
	}
	for _, column := range who {
		grid.Logins = append(grid.Logins, column.Name)
	}
	if len(who) == 0 {
		grid.Logins = []string{"me"}
	}
	if err := survey.Grid(ctx, grid, tool.Schema, gjson.Get(request.Params, "arguments").Raw, logins); err != nil {
		return stopped{err}
	}
	return nil
}
