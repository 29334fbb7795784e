package alert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"holdfast/internal/phrase"
)

// Amazon Q Developer's limits. They are in characters; bytes are counted here, which is never too generous.
const (
	maxChatDescription = 8000
	maxChatTitle       = 250
	maxChatStep        = 350
	maxChatKeyword     = 75
)

// notification is Amazon Q Developer's custom notification.
type notification struct {
	Version string `json:"version"`
	Source  string `json:"source"`
	Content struct {
		TextType    string   `json:"textType"`
		Title       string   `json:"title"`
		Description string   `json:"description"`
		NextSteps   []string `json:"nextSteps,omitempty"`
		Keywords    []string `json:"keywords"`
	} `json:"content"`
	Metadata struct {
		ThreadID string `json:"threadId,omitempty"`
		Summary  string `json:"summary"`
	} `json:"metadata"`
}

// Slack and Teams share no escape character, so markup is replaced by characters that look like it.
// Inside a code block only fences, links, mentions and entities are live.
const liveInCode = "`<>@&"

var (
	inCode  = strings.NewReplacer("`", "ˋ", "<", "‹", ">", "›", "@", "＠", "&&", "&&", "&", "＆", "://", "∶//")
	inProse = strings.NewReplacer("*", "∗", "~", "∼", "[", "［", "]", "］")
	// An underscore inside a word is not markup, and neither is a colon that starts no emoji's name.
	emphasis = regexp.MustCompile(`\b_+|_+\b`)
	emoji    = regexp.MustCompile(`:([\w+-])`)
)

func prose(text string, most int) string {
	text = inProse.Replace(inCode.Replace(safeLine(text)))
	text = emphasis.ReplaceAllStringFunc(text, func(run string) string { return strings.Repeat("ˍ", len(run)) })
	return clipBytes(emoji.ReplaceAllString(text, "∶$1"), most)
}

func clipBytes(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most-3], "") + "..."
}

func (n *notice) chat() (*sns.PublishInput, error) {
	q := notification{Version: "1.0", Source: "custom"}
	icon := ":white_check_mark: "
	if n.status == statusNotice {
		icon = ":information_source: "
	} else if urgency(n.status) > 0 {
		icon = ":rotating_light: "
	}
	q.Content.TextType, q.Content.Title = "client-markdown", icon+prose(n.title(), maxChatTitle-len(icon))
	q.Metadata.Summary = prose(n.title(), maxChatTitle)
	if len(n.records) == 1 {
		q.Metadata.ThreadID = cmp.Or(n.records[0].Incident, n.records[0].ID)
	}
	for _, keyword := range slices.Concat([]string{string(n.severity), n.status}, head(n.owners(), 5), head(sourcesOf(n.records...), 5)) {
		q.Content.Keywords = append(q.Content.Keywords, prose(keyword, maxChatKeyword))
	}
	var long []string
	q.Content.NextSteps, long = n.chatSteps()
	q.Content.Description = n.chatDescription(long)
	body, err := encode(q)
	return &sns.PublishInput{Subject: new(n.subject()), Message: &body}, err
}

// chatSteps sets apart the steps that are too long to be one, since a command that is cut is a wrong command.
func (n *notice) chatSteps() (steps, long []string) {
	for _, c := range n.commands {
		if step := c.purpose + ": `" + c.line(liveInCode) + "`"; len(step) <= maxChatStep {
			steps = append(steps, step)
		} else {
			long = append(long, step)
		}
	}
	if n.console != "" {
		steps = append(steps, "Open the console: "+n.console)
	}
	return steps, long
}

// chatDescription cuts until it fits: long lists first, then the commands, then the rest.
func (n *notice) chatDescription(steps []string) string {
	for most, left := mostLines, 0; ; {
		var parts []string
		for _, s := range n.sections {
			parts = append(parts, "*"+s.heading+"*\n```\n"+inCode.Replace(strings.Join(s.lines(most), "\n"))+"\n```")
		}
		parts = append(parts, steps[:len(steps)-left]...)
		if left > 0 {
			parts = append(parts, phrase.Count(left, "command")+" did not fit here: see the e-mail.")
		}
		text := strings.Join(append(parts, n.footer()), "\n")
		switch {
		case len(text) <= maxChatDescription || most == 0 && left == len(steps):
			return text
		case most > 3 || left == len(steps):
			most = most * 3 / 4
		default:
			left++
		}
	}
}
