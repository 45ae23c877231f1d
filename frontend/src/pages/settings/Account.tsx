import { Plus } from "lucide-react";
import { useState } from "react";
import { roles, useCaller, type Role } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { t } from "../../i18n";
import { Notice } from "../../ui/feedback";
import { Ask, Input, Select, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Remove } from "./parts";

export function Account() {
  const { admin } = useCaller();
  const tokens = useApi("get", "/tokens");
  const [secret, setSecret] = useState<string>();
  const make = async (a: Answers) => {
    const groups = a
      .optional("groups")
      ?.split(/[\s,]+/)
      .filter(Boolean);
    const { data } = await api.POST("/tokens", {
      body: {
        name: a.text("name"),
        project: a.optional("project"),
        role: a.optional("role") as Role | undefined,
        groups,
        expires_at: a.optional("expires") && new Date(`${a.text("expires")}T23:59:59`).toISOString(),
      },
    });
    setSecret(data?.secret);
  };
  return (
    <>
      {secret && (
        <Notice tone="good">
          {t("Copy the token now. It is not shown again.")} <code>{secret}</code>
        </Notice>
      )}
      <Card
        title={t("Tokens")}
        actions={
          <>
            <Ask
              label={t("Change password")}
              act={(a) => api.PUT("/me/password", { body: { current: a.text("current"), new: a.text("new") } })}
            >
              <Input label={t("Password")} name="current" type="password" autoComplete="current-password" required />
              <Input label={t("New password")} name="new" type="password" autoComplete="new-password" required />
            </Ask>
            <Ask label={t("New token")} icon={Plus} verb={t("Create")} act={make}>
              <Input label={t("Name")} name="name" required />
              <Input label={t("Only in project")} name="project" />
              <Select label={t("At most the role")} name="role" options={["", ...roles]} />
              <Input label={t("Expires")} name="expires" type="date" hint={t("By default, in 90 days.")} />
              {admin && (
                <Input label={t("Worker groups")} name="groups" hint={t("Naming any makes it a worker's token.")} />
              )}
            </Ask>
          </>
        }
      >
        <List
          query={tokens}
          rowKey={(k) => k.id}
          empty="None"
          columns={[
            ["Name", (k) => (k.name ? <b>{k.name}</b> : <span className="tag">{k.kind}</span>)],
            ["User", (k) => k.user],
            ["Limits", (k) => [k.project, k.role, ...(k.groups ?? [])].filter(Boolean).join(", ")],
            ["Expires", (k) => <When at={k.expires_at} />],
            [
              null,
              (k) => (
                <Remove
                  name={k.name || k.kind}
                  act={() => api.DELETE("/tokens/{id}", { params: { path: { id: k.id } } })}
                />
              ),
            ],
          ]}
        />
      </Card>
    </>
  );
}
