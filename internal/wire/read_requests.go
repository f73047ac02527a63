package wire

import (
	"github.com/a2aproject/a2a-go/v2/a2a"
)

// SendRequest reads the parameters of a send. Config is nil only if there is no configuration.
func (r *Reader) SendRequest() *a2a.SendMessageRequest {
	request := &a2a.SendMessageRequest{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "message":
			request.Message = r.Message()
		case "configuration":
			request.Config = r.sendConfig()
		case "metadata":
			request.Metadata = r.Map()
		case "tenant":
			request.Tenant = r.Str()
		default:
			r.Skip()
		}
	})
	return request
}

func (r *Reader) sendConfig() *a2a.SendMessageConfig {
	config := &a2a.SendMessageConfig{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "returnImmediately", "return_immediately":
			config.ReturnImmediately = r.Bool()
		case "blocking":
			if r.dialect == V03 {
				config.ReturnImmediately = !r.Bool()
			} else {
				r.Skip()
			}
		case "historyLength", "history_length":
			config.HistoryLength = new(r.Int())
		case "acceptedOutputModes", "accepted_output_modes":
			config.AcceptedOutputModes = r.Strings()
		case "taskPushNotificationConfig", "task_push_notification_config", "pushNotificationConfig":
			config.PushConfig = r.PushConfig()
		default:
			r.Skip()
		}
	})
	return config
}

// TaskRequest reads the parameters of a get, which include those of a cancel and a subscribe.
func (r *Reader) TaskRequest() *a2a.GetTaskRequest {
	request := &a2a.GetTaskRequest{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "id":
			request.ID = a2a.TaskID(r.Str())
		case "historyLength", "history_length":
			request.HistoryLength = new(r.Int())
		case "tenant":
			request.Tenant = r.Str()
		default:
			r.Skip()
		}
	})
	return request
}

// ListRequest reads the parameters of a list.
func (r *Reader) ListRequest() *a2a.ListTasksRequest {
	request := &a2a.ListTasksRequest{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "contextId", "context_id":
			request.ContextID = r.Str()
		case "status":
			request.Status = a2a.TaskState(r.enum(states))
		case "pageSize", "page_size":
			// The SDK's type cannot tell an explicit 0, which is out of range, from none.
			request.PageSize = r.Int()
			if request.PageSize == 0 {
				request.PageSize = -1
			}
		case "pageToken", "page_token":
			request.PageToken = r.Str()
		case "historyLength", "history_length":
			request.HistoryLength = new(r.Int())
		case "statusTimestampAfter", "status_timestamp_after":
			request.StatusTimestampAfter = r.time()
		case "includeArtifacts", "include_artifacts":
			request.IncludeArtifacts = r.Bool()
		case "tenant":
			request.Tenant = r.Str()
		default:
			r.Skip()
		}
	})
	return request
}

// PushConfig reads a webhook's configuration: flat, or as 0.3 nests it beside the task id.
func (r *Reader) PushConfig() *a2a.PushConfig {
	config := &a2a.PushConfig{}
	r.pushConfigInto(config)
	return config
}

func (r *Reader) pushConfigInto(config *a2a.PushConfig) {
	r.Object(func(key []byte) {
		switch string(key) {
		case "id":
			config.ID = r.Str()
		case "taskId", "task_id":
			config.TaskID = a2a.TaskID(r.Str())
		case "url":
			config.URL = r.Str()
		case "token":
			config.Token = r.Str()
		case "authentication":
			config.Auth = r.pushAuth()
		case "pushNotificationConfig":
			r.pushConfigInto(config)
		case "tenant":
			config.Tenant = r.Str()
		default:
			r.Skip()
		}
	})
}

func (r *Reader) pushAuth() *a2a.PushAuthInfo {
	auth := &a2a.PushAuthInfo{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "scheme":
			auth.Scheme = r.Str()
		case "schemes":
			if schemes := r.Strings(); len(schemes) > 0 {
				auth.Scheme = schemes[0]
			}
		case "credentials":
			auth.Credentials = r.Str()
		default:
			r.Skip()
		}
	})
	return auth
}

// PushRequest reads the parameters of a get, list or delete of webhook configurations.
func (r *Reader) PushRequest() *a2a.GetTaskPushConfigRequest {
	request := &a2a.GetTaskPushConfigRequest{}
	r.Object(func(key []byte) {
		switch name := string(key); {
		case name == "taskId", name == "task_id", name == "id" && r.dialect == V03:
			request.TaskID = a2a.TaskID(r.Str())
		case name == "id", name == "pushNotificationConfigId":
			request.ID = r.Str()
		case name == "tenant":
			request.Tenant = r.Str()
		default:
			r.Skip()
		}
	})
	return request
}
