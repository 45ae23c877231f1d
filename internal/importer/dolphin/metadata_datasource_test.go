package dolphin

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADataSourceBecomesAConnectionWithoutItsPassword(t *testing.T) {
	const login, secret = `"user":"a@b","password":"marker",`, "a%40b:${secret:db_password}@"
	for _, c := range []struct{ kind, params, want string }{
		{"0", login + `"address":"jdbc:mysql://h:3306","database":"d","other":"useSSL=true&password=marker"`, "mysql://" + secret + "h:3306/d?useSSL=true"},
		{"2", `"address":"jdbc:hive2://a:1,b:1","database":"d","other":{"serviceDiscoveryMode":"zooKeeper"}`, "hive://a:1,b:1/d?serviceDiscoveryMode=zooKeeper"},
		{"5", login + `"address":"jdbc:oracle:thin:@h:1521","database":"d","connectType":"ORACLE_SID"`, "oracle://" + secret + "h:1521/d?SID=d"},
		{"5", login + `"address":"jdbc:oracle:thin:@//h:1521","database":"d"`, "oracle://" + secret + "h:1521/d"},
		{"6", `"user":"u","address":"jdbc:sqlserver://h:1","database":"d","props":{"instanceName":"i"}`, "sqlserver://u@h:1/i?database=d"},
		{"23", `"user":"root","password":"","address":"jdbc:mysql:loadbalance://a:9030,b:9030","database":"d"`, "doris://root@a:9030/d"},
		{"7", login + `"address":"jdbc:db2://h:1","database":"d"`, ""},
		{"0", `"address":"jdbc:mysql://u:marker@h:3306"`, ""},
		{"0", `"password":"marker`, ""},
	} {
		assert.Equal(t, c.want, datasourceOf(Row{"type": c.kind, "connection_params": "{" + c.params + "}"}, "db").URL)
	}
}
