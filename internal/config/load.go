package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// AgentFiles says where agents are read from, and what they must fit in with.
type AgentFiles struct {
	// Paths are files, and folders of them, in order.
	Paths []string
	Env   Env
	// Reserved are the ids of agents that have no file.
	Reserved []string
	// DefaultAgent is an id that stays in service once it is, or empty.
	DefaultAgent string
	// InService is what the last Load returned, or nil at start-up.
	InService []*Agent
	// Check, if it is set, may refuse an agent that its file alone gives no reason to.
	Check func(*Agent) error
}

// Load reads the files. The error lists every problem found, one to a line, and warnings name the keys that
// load and have no effect. A problem holds back only its own file, whose agent stays as it is in service.
func (f AgentFiles) Load() (agents []*Agent, warnings []string, err error) {
	inService := make(map[string]*Agent, len(f.InService))
	for _, a := range f.InService {
		inService[a.File] = a
	}
	choice := &agentChoice{reserved: f.Reserved}
	for _, path := range f.Paths {
		files, err := agentFiles(path)
		if err != nil {
			choice.problems = append(choice.problems, err)
			choice.keepFrom(path, f.InService)
		}
		for _, file := range files {
			agent, fileWarnings, err := f.loadAgent(file)
			warnings = append(warnings, fileWarnings...)
			choice.add(inService[file], agent, err)
		}
	}
	// At start-up a file that did not load would also be reported by each agent that refers to it.
	if f.InService != nil || choice.problems == nil {
		choice.reconcile(f.InService, f.DefaultAgent)
	}
	return choice.agents(), warnings, errors.Join(choice.problems...)
}

func (f AgentFiles) loadAgent(file string) (*Agent, []string, error) {
	doc, err := readDocument(file, f.Env)
	if err != nil {
		return nil, nil, err
	}
	agent, err := readAgent(doc)
	if err == nil && f.Check != nil {
		err = f.Check(agent)
	}
	return agent, doc.warnings, err
}

// agentFiles lists a folder's TOML files by name. It leaves out names that start with a dot:
// Kubernetes keeps a ConfigMap's versions under such names, and editors their lock files.
func agentFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && strings.EqualFold(filepath.Ext(name), ".toml") {
			files = append(files, filepath.Join(path, name))
		}
	}
	files = slices.DeleteFunc(files, isFolder)
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: no .toml files in this folder", path)
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
