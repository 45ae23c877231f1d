import { FileCode } from "lucide-react";
import { FileEditor } from "../code/FileEditor";
import { Opens } from "../ui/buttons";
import { Dialog } from "../ui/Dialog";

export function OpenFile({ project, path }: { project: string; path: string }) {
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
