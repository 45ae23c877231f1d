import { FileCode } from "lucide-react";
import { FileEditor } from "../code/FileEditor";
import { t } from "../i18n";
import { Opens } from "../ui/buttons";
import { Dialog } from "../ui/Dialog";
import type { Editing } from "./editing";

/** OpenFile opens a file in a dialog, unless it is the script that the page can show. */
export function OpenFile({ project, path, script }: Pick<Editing, "project" | "script"> & { path: string }) {
  if (script?.file === path)
    return (
      !script.open && (
        <div>
          <button type="button" onClick={script.show}>
            <FileCode />
            {t("Open {0}", path)}
          </button>
        </div>
      )
    );
  return (
    <div>
      <Opens label="Open {0}" of={path} icon={FileCode}>
        {(close) => (
          <Dialog wide title={path} close={close}>
            <FileEditor project={project} path={path} />
          </Dialog>
        )}
      </Opens>
    </div>
  );
}
