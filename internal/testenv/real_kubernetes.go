package testenv

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// KubernetesAPI is an API server with no nodes, so a pod stays pending until the test says how it ended.
type KubernetesAPI struct {
	// Config is a kubeconfig file whose context has the namespace "elsewhere".
	URL, Config string
	t           testing.TB
}

// Kubernetes starts an API server, with the further namespace etl, for as long as the test lasts.
func Kubernetes(t testing.TB) KubernetesAPI {
	t.Helper()
	bin, dir, store, port := RealTool(t, "kubernetes")+"/bin/", t.TempDir(), SteadyPort(t), SteadyPort(t)
	etcd := "http://127.0.0.1:" + store
	Daemon(t, nil, Listening(store), bin+"etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls=http://127.0.0.1:"+SteadyPort(t))
	key := dir + "/accounts.key"
	require.NoError(t, exec.Command("openssl", "genrsa", "-out", key, "2048").Run())
	k := KubernetesAPI{URL: "https://127.0.0.1:" + port, t: t}
	k.Config = write(t, dir, "kubeconfig", "apiVersion: v1", "kind: Config", "current-context: c",
		"clusters: [{name: c, cluster: {server: '"+k.URL+"', insecure-skip-tls-verify: true}}]",
		"users: [{name: u, user: {token: test}}]", "contexts: [{name: c, context: {cluster: c, user: u, namespace: elsewhere}}]",
	)
	ready := func() bool {
		_, err := k.call(http.MethodGet, "/default", "")
		return err == nil
	}
	Daemon(t, nil, ready, bin+"kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--secure-port="+port, "--cert-dir="+dir, "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file="+write(t, dir, "tokens", "test,admin,admin,system:masters"), "--disable-admission-plugins=ServiceAccount",
		"--service-account-issuer=test", "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
	)
	_, err := k.call(http.MethodPost, "", `{"metadata": {"name": "etl"}}`)
	require.NoError(t, err)
	return k
}

func (k KubernetesAPI) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, k.URL+"/api/v1/namespaces"+path, strings.NewReader(body))
	require.NoError(k.t, err)
	request.Header.Set("Authorization", "Bearer test")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = errors.New(string(answer))
	}
	return answer, errors.Join(err, response.Body.Close())
}

// Pending names the pods of a namespace that have not ended.
func (k KubernetesAPI) Pending(namespace string) (names []string) {
	answer, err := k.call(http.MethodGet, "/"+namespace+"/pods?fieldSelector=status.phase=Pending", "")
	require.NoError(k.t, err)
	var list struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	require.NoError(k.t, json.Unmarshal(answer, &list))
	for _, pod := range list.Items {
		names = append(names, pod.Metadata.Name)
	}
	return names
}

// End gives a pod the phase Succeeded or Failed, as its node would.
func (k KubernetesAPI) End(namespace, pod, phase string) {
	_, err := k.call(http.MethodPatch, "/"+namespace+"/pods/"+pod+"/status", `{"status": {"phase": "`+phase+`"}}`)
	require.NoError(k.t, err)
}
