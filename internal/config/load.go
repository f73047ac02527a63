package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// LoadAgents reads agent files, and folders of them, in the order given. The error lists every
// problem found, one to a line. Warnings name the keys that load and have no effect.
func LoadAgents(paths []string, env Env) (agents []*Agent, warnings []string, err error) {
	var problems []error
	for _, path := range paths {
		files, err := agentFiles(path)
		problems = append(problems, err)
		for _, file := range files {
			agent, fileWarnings, err := loadAgent(file, env)
			agents, warnings, problems = append(agents, agent), append(warnings, fileWarnings...), append(problems, err)
		}
	}
	if err = errors.Join(problems...); err == nil {
		err = checkAgentIDs(agents)
	}
	if err != nil {
		return nil, nil, err
	}
	return agents, warnings, nil
}

func loadAgent(file string, env Env) (*Agent, []string, error) {
	doc, err := readDocument(file, env)
	if err != nil {
		return nil, nil, err
	}
	agent, err := readAgent(doc)
	return agent, doc.warnings, err
}

// agentFiles lists a folder's TOML files by name. It leaves out names that start with a dot:
// Kubernetes keeps a ConfigMap's versions under such names, and editors their lock files.
func agentFiles(path string) ([]string, error) {
	if !isFolder(path) {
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
	if files = slices.DeleteFunc(files, isFolder); len(files) == 0 {
		return nil, fmt.Errorf("%s: no .toml files in this folder", path)
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkAgentIDs checks that ids are unique, and that those which agents refer to exist.
func checkAgentIDs(agents []*Agent) error {
	var problems []error
	files := make(map[string]string, len(agents))
	for _, a := range agents {
		if other, taken := files[a.ID]; taken {
			problems = append(problems, fmt.Errorf("%s: the agent id %q is already used by %s; set another alias", a.File, a.ID, other))
		}
		files[a.ID] = a.File
	}
	for _, a := range agents {
		for _, entry := range a.ExternalAgents {
			if entry.Agent != "" && files[entry.Agent] == "" {
				problems = append(problems, fmt.Errorf("%s: %s: no loaded agent has the id %q; an id is the alias, or else the name",
					a.File, keyPath("external_agents", entry.Name, "agent"), entry.Agent))
			}
		}
	}
	return errors.Join(problems...)
}
