package alert

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"
)

// maxMessage is SNS's default limit on the body and the attributes together.
const maxMessage = 256 << 10

// bodies is a message with MessageStructure=json.
type bodies struct {
	Default string `json:"default"`
	Email   string `json:"email"`
	SMS     string `json:"sms"`
}

// message keeps fewer and fewer items of each list, until the whole fits.
func (n *notice) message() (*sns.PublishInput, error) {
	for most := 1000; ; most = most * 3 / 4 {
		input, err := n.messageOf(most)
		switch {
		case err != nil:
			return nil, err
		case size(input) <= maxMessage:
			return input, nil
		case most == 0:
			return nil, fmt.Errorf("it takes %d bytes even without its lists", size(input))
		}
	}
}

func (n *notice) messageOf(most int) (*sns.PublishInput, error) {
	doc := n.document(most)
	report, err := encode(doc)
	if err != nil {
		return nil, err
	}
	body, err := encode(bodies{Default: report, Email: n.email(min(most, mostLines)), SMS: n.subject()})
	if err != nil {
		return nil, err
	}
	attributes, err := doc.Alert.attributes()
	return &sns.PublishInput{Subject: new(n.subject()), Message: &body, MessageStructure: new("json"), MessageAttributes: attributes}, err
}

func encode[T any](value T) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return string(bytes.TrimSpace(out.Bytes())), err
}

func size(input *sns.PublishInput) int {
	total := len(*input.Message) + len(*input.Subject)
	for name, value := range input.MessageAttributes {
		total += len(name) + len(*value.DataType) + len(*value.StringValue)
	}
	return total
}

// attributes leaves out what is empty, which SNS refuses.
func (e envelope) attributes() (map[string]types.MessageAttributeValue, error) {
	attributes := map[string]types.MessageAttributeValue{}
	set := func(name, dataType, value string) {
		if value != "" {
			attributes[name] = types.MessageAttributeValue{DataType: &dataType, StringValue: &value}
		}
	}
	set("type", "String", e.Type)
	set("severity", "String", string(e.Severity))
	set("status", "String", e.Status)
	set("account", "String", e.Account)
	set("kind", "String", string(e.Kind))
	for name, values := range map[string][]string{"owner": e.Owner, "source": e.Source} {
		switch len(values) {
		case 0:
		case 1:
			set(name, "String", values[0])
		default:
			list, err := encode(values)
			if err != nil {
				return nil, err
			}
			set(name, "String.Array", list)
		}
	}
	return attributes, nil
}
