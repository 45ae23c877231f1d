package tasks

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJDBCReachesWhatTheConnectionDoes(t *testing.T) {
	const descriptor = "oracle:thin:@(DESCRIPTION=(ADDRESS_LIST=(ADDRESS=(PROTOCOL="
	for connection, want := range map[string]string{
		"mysql://u:p@db/shop?tls=true":                            "mysql://db:3306/shop?requireSSL=true&useSSL=true&verifyServerCertificate=true",
		"doris://db/shop?tls=skip-verify":                         "mysql://db:9030/shop?requireSSL=true&useSSL=true&verifyServerCertificate=false",
		"mysql://db/shop?tls=false":                               "mysql://db:3306/shop?useSSL=false",
		"mysql://[::1]/shop?tls=preferred":                        "mysql://[::1]:3306/shop",
		"mysql://db/shop?time_zone='%2B08:00'":                    "mysql://db:3306/shop?sessionVariables=time_zone%3D%27%2B08%3A00%27",
		"clickhouse://db/shop?tls=true":                           "clickhouse://db:8443/shop?ssl=true",
		"postgres://db/dw?search_path=ods,public":                 "postgresql://db:5432/dw?currentSchema=ods%2Cpublic",
		"postgres://db/dw?host=b&port=1&dbname=c":                 "postgresql://b:1/c",
		"postgres://db/dw?work_mem=1GB&role=r":                    "postgresql://db:5432/dw?options=-c+role%3Dr+-c+work_mem%3D1GB",
		"postgres://a:1,b:2/dw?target_session_attrs=read-write":   "postgresql://a:1,b:2/dw?targetServerType=primary",
		"sqlserver://db/erp?encrypt=disable":                      "sqlserver://db:1433;databaseName=erp;encrypt=false",
		"sqlserver://db/EXPRESS?database=erp":                     `sqlserver://db\EXPRESS;databaseName=erp`,
		"sqlserver://db:2/EXPRESS?database=a%3Bb":                 "sqlserver://db:2;databaseName={a;b}",
		"oracle://db/erp":                                         "oracle:thin:@//db:1521/erp",
		"oracle://db/?SID=erp&SSL=enable":                         descriptor + "TCPS)(HOST=db)(PORT=1521)))(CONNECT_DATA=(SID=erp)))",
		"oracle://a/erp?server=b:2":                               descriptor + "TCP)(HOST=a)(PORT=1521))(ADDRESS=(PROTOCOL=TCP)(HOST=b)(PORT=2)))(CONNECT_DATA=(SERVICE_NAME=erp)))",
		"hive://a:2181,b:2181/ods?serviceDiscoveryMode=zooKeeper": "hive2://a:2181,b:2181/ods;serviceDiscoveryMode=zooKeeper",
		"hive://a,b/ods?serviceDiscoveryMode=zooKeeper":           "hive2://a:2181,b:2181/ods;serviceDiscoveryMode=zooKeeper",
		"hive://db/ods?auth=ldap&metastore=eu":                    "hive2://db:10000/ods",
	} {
		address, err := url.Parse(connection)
		require.NoError(t, err)
		got, err := jdbcAddress(address)
		require.NoError(t, err, connection)
		assert.Equal(t, "jdbc:"+want, got)
	}
	_, err := jdbcAddress(&url.URL{Scheme: "oracle", Host: "db", RawQuery: "wallet=/w"})
	require.ErrorContains(t, err, "wallet")
}
