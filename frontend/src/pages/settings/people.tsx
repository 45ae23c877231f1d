import { Plus } from "lucide-react";
import { useState } from "react";
import { roles, useCaller, type Role } from "../../api/caller";
import { api, useApi, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { Notice } from "../../ui/feedback";
import { Ask, Check, Input, Select, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";
import { named, Remove, type InProject } from "./project";

export function Members({ project }: InProject) {
  const owns = useCaller().may("owner", project);
  const members = useApi("get", "/projects/{project}/members", { params: { path: { project } } });
  const give = (a: Answers) =>
    api.PUT("/projects/{project}/members/{name}", {
      params: { path: { project, name: a.text("user") }, query: { role: a.text("role") as Role } },
    });
  const fields = (m?: Schema["Member"]) => (
    <>
      <Input label={t("User")} name="user" required defaultValue={m?.user} readOnly={!!m} />
      <Select label={t("Role")} name="role" options={roles} defaultValue={m?.role} />
    </>
  );
  return (
    <Card
      title={t("Members")}
      actions={
        owns && (
          <Ask label={t("Add")} icon={Plus} verb={t("Save")} act={give}>
            {fields()}
          </Ask>
        )
      }
    >
      <List
        query={members}
        rowKey={(m) => m.user}
        empty="None"
        columns={[
          ["User", (m) => <b>{m.user}</b>],
          ["Role", (m) => m.role],
          [
            null,
            (m) =>
              owns && (
                <>
                  <Ask label={t("Change")} verb={t("Save")} act={give}>
                    {fields(m)}
                  </Ask>
                  <Remove
                    name={m.user}
                    act={() => api.DELETE("/projects/{project}/members/{name}", named(project, m.user))}
                  />
                </>
              ),
          ],
        ]}
      />
    </Card>
  );
}

export function Users() {
  const users = useApi("get", "/users");
  const set = (a: Answers) =>
    api.PUT("/users/{name}", {
      params: { path: { name: a.text("name") } },
      body: { password: a.optional("password"), admin: a.flag("admin"), disabled: a.flag("disabled") },
    });
  const fields = (u?: Schema["User"]) => (
    <>
      <Input label={t("Name")} name="name" required defaultValue={u?.name} readOnly={!!u} />
      <Input
        label={t("New password")}
        name="password"
        type="password"
        autoComplete="new-password"
        placeholder={u && t("Unchanged")}
      />
      <div className="row">
        <Check label={t("Administrator")} name="admin" defaultChecked={u?.admin} />
        <Check label={t("Disabled")} name="disabled" defaultChecked={u?.disabled} />
      </div>
    </>
  );
  return (
    <Card
      title={t("People")}
      actions={
        <Ask label={t("Add")} icon={Plus} verb={t("Save")} act={set}>
          {fields()}
        </Ask>
      }
    >
      <List
        query={users}
        rowKey={(u) => u.name}
        empty="None"
        columns={[
          [
            "Name",
            (u) => (
              <span className="row">
                <b>{u.name}</b>
                {u.admin && <span className="tag">{t("Administrator")}</span>}
                {u.disabled && <span className="badge warn">{t("Disabled")}</span>}
              </span>
            ),
          ],
          [
            "Signs in with",
            (u) => [u.password && t("Password"), u.oidc && t("Single sign-on")].filter(Boolean).join(", "),
          ],
          [
            null,
            (u) => (
              <Ask label={t("Change")} verb={t("Save")} act={set}>
                {fields(u)}
              </Ask>
            ),
          ],
        ]}
      />
    </Card>
  );
}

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
            ["Name", (k) => <b>{k.name}</b>],
            ["User", (k) => k.user],
            ["Limits", (k) => [k.project, k.role, ...(k.groups ?? [])].filter(Boolean).join(", ")],
            ["Expires", (k) => <When at={k.expires_at} />],
            [
              null,
              (k) => (
                <Remove name={k.name} act={() => api.DELETE("/tokens/{id}", { params: { path: { id: k.id } } })} />
              ),
            ],
          ]}
        />
      </Card>
    </>
  );
}
