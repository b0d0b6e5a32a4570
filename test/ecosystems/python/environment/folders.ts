import { TreeReader } from "../../../../src/ecosystems/common/tree-reader.js";
import { openRepository, type Repository } from "../../../../src/git/repository.js";
import { scratchDirectory, TestRepository } from "../../../support/repository.js";

type Project = Record<string, string>;

/** Many projects as folders of one commit, which is far quicker to make than a repository for each. */
export function projectFolders(projects: Project[]) {
  let source: Repository;
  let whole: TreeReader;
  return {
    async open(): Promise<void> {
      const repository = new TestRepository();
      const files = projects.flatMap((project, index) =>
        Object.entries(project).map(([path, text]) => [`${index}/${path}`, text]),
      );
      const commit = repository.commit("Add the projects", Object.fromEntries(files));
      source = await openRepository(repository.path, scratchDirectory());
      whole = await TreeReader.open(source, commit);
    },
    close: (): Promise<void> => source.close(),
    readerOf: (project: Project): TreeReader => whole.within(String(projects.indexOf(project))),
  };
}
